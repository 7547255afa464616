"""Minari's episodes, which hold an array for each part of a space, as our rows and back."""

from typing import Any

import numpy as np
from gymnasium import spaces

from socialrl.envs.actions import action_name
from socialrl.envs.observations import Keys, Layout, is_text, members, name_of, pick
from socialrl.errors import BadInput


def without_text(space: Any) -> Any:
    """The space of what demonstrations hold."""
    if isinstance(space, spaces.Dict):
        kept = [(key, without_text(part)) for key, part in space.items() if not is_text(part)]
        return spaces.Dict(kept)
    return space


def _nest(space: Any, arrays: dict[Keys, np.ndarray], keys: Keys = ()) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nest(part, arrays, (*keys, key)) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_nest(part, arrays, (*keys, k)) for k, part in enumerate(space.spaces))
    if keys not in arrays:
        raise BadInput(f"{name_of(keys)} is {space}, which cannot pass to Minari.")
    return arrays[keys]


def stack(space: Any, rows: list[Any]) -> Any:
    arrays = {
        keys: np.array([pick(row, keys) for row in rows], part.dtype)
        for keys, part in members(space)
    }
    return _nest(space, arrays)


def observations(space: Any, layout: Layout, seen: np.ndarray) -> Any:
    arrays = {
        keys: seen[:, place].reshape(len(seen), *part.shape).astype(part.dtype)
        for keys, part, place, is_plain in layout.leaves
        if is_plain
    }
    return _nest(without_text(space), arrays)


def _numbers(space: Any) -> dict[Keys, Any]:
    return {keys: part for keys, part in members(space) if not is_text(part)}


def require_same_spaces(dataset: Any, env: Any) -> None:
    for what in ("observation_space", "action_space"):
        recorded, wanted = getattr(dataset, what), getattr(env, what)
        if _numbers(recorded) != _numbers(wanted):
            raise BadInput(f"its {what} is {recorded}, but {env.spec.id} has {wanted}.")
    if getattr(dataset.storage, "jpeg_encoding", False):
        from minari.dataset.minari_storage import is_image_space

        for keys, part in members(dataset.observation_space):
            if is_image_space(part):
                raise BadInput(
                    f"{name_of(keys)} was stored as JPEG, which changes its values. "
                    "Collect it with jpeg_encoding=False."
                )


def _row(arrays: Any, step: int) -> Any:
    if isinstance(arrays, dict):
        return {key: _row(part, step) for key, part in arrays.items()}
    if isinstance(arrays, tuple):
        return tuple(_row(part, step) for part in arrays)
    return arrays[step]


def _lengths(arrays: Any) -> set[int]:
    if isinstance(arrays, dict):
        arrays = tuple(arrays.values())
    if isinstance(arrays, tuple):
        return set().union(*map(_lengths, arrays))
    return {len(arrays)}


def read(
    episode: Any, layout: Layout, action_space: Any, numbers: dict[str, int], checked: bool
) -> tuple[np.ndarray, np.ndarray]:
    """An episode's features and its actions' `numbers`, unless it is malformed."""
    if not (steps := len(episode.rewards)):
        raise BadInput("it has no steps.")
    for what in ("observations", "actions", "terminations", "truncations"):
        wanted = steps + 1 if what == "observations" else steps
        if wrong := _lengths(getattr(episode, what)) - {wanted}:
            raise BadInput(f"it has {min(wrong)} {what}, but its {steps} rewards need {wanted}.")
    if np.ndim(episode.rewards) != 1 or not np.isfinite(episode.rewards).all():
        raise BadInput("its rewards should be one finite number for each step.")
    if (ends := np.logical_or(episode.terminations, episode.truncations)[:-1]).any():
        raise BadInput(f"it ends at step {ends.argmax() + 1}, but goes on to step {steps}.")

    seen = np.array([layout.read(_row(episode.observations, step)) for step in range(steps + 1)])
    if not np.isfinite(seen).all():
        raise BadInput("one of its observations is not a finite number.")
    if checked:
        for step, values in enumerate(seen):
            layout.check(values, ended=step == steps)
    actions = []
    for step in range(steps):
        action = _row(episode.actions, step)
        # In the space's order, which a file's need not be.
        name = action_name(tuple(pick(action, keys) for keys, _ in members(action_space)))
        if name not in numbers:
            raise BadInput(f"the action of step {step + 1}, {name}, is not in {action_space}.")
        actions.append(numbers[name])
    return seen.astype(np.float32), np.array(actions, np.int64)
