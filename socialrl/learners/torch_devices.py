"""Making torch give the same numbers every time, on whichever device."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

CPU = torch.device("cpu")


def trouble_with(device: str) -> str:
    """Why this machine cannot use a device, or nothing if it can."""
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).splitlines()[0]
    return ""


@contextmanager
def one_thread() -> Iterator[None]:
    """torch's sums depend on its thread count, and every core has a worker already."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def exact_cudnn() -> AbstractContextManager[None]:
    """Left to itself, cuDNN keeps three digits of each factor, and adds in no fixed order."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


@contextmanager
def without_onednn() -> Iterator[None]:
    """Setting up oneDNN's LSTM takes longer than one turn's sums do."""
    enabled, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = enabled


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Chance comes from `seed` within the block, and torch's own streams go on as before."""
    if device.type == "cpu":
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    else:
        with torch.random.fork_rng(devices=[device], device_type=device.type):
            torch.manual_seed(seed)
            yield
