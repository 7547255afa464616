"""Which pairs of groups are compared, and the correction over them."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

from socialrl.errors import BadInput, suggest

ADJUSTMENTS = ("bonferroni", "holm")
Pairs = Sequence[Sequence[Any]] | None


def require_method(word: str, known: Sequence[str]) -> None:
    if word not in known:
        raise BadInput(f"Unknown method {word!r}. {suggest(word, known)}")


def label_of(wanted: Any, names: Sequence[str]) -> str:
    """The group that `wanted` names, so that 0 finds "0.0". If there is none, `wanted` as text."""
    if str(wanted) not in names:
        for name in names:
            with suppress(ValueError):
                if float(name) == float(str(wanted)):
                    return name
    return str(wanted)


def pairs_of(
    names: Sequence[str], control: Any = None, planned: Pairs = None
) -> list[tuple[str, str]]:
    """Each group against the `control`, then the `planned` pairs; with neither, all pairs."""
    if control is None and not planned:
        return list(combinations(names, 2))
    pairs = []
    if control is not None:
        control = label_of(control, names)
        pairs = [(name, control) for name in names if name != control]
    for pair in planned or ():
        labels = [] if isinstance(pair, str) else [label_of(name, names) for name in pair]
        if len(labels) != 2 or labels[0] == labels[1]:
            raise BadInput(f"A planned comparison names two different groups, not {pair!r}.")
        a, b = labels
        if (a, b) not in pairs and (b, a) not in pairs:
            pairs.append((a, b))
    return pairs


def require_known(pairs: Iterable[tuple[str, str]], names: Sequence[str]) -> None:
    for pair in pairs:
        for name in pair:
            if name not in names:
                raise BadInput(f"There is no group {name!r} to compare. {suggest(name, names)}")


def correct(rows: Sequence[dict[str, Any]], adjust: str) -> None:
    """Add `p_adjusted` and `family` to each row. An undefined test still counts in the family."""
    from statsmodels.stats.multitest import multipletests

    if not rows:
        return
    adjusted = multipletests([row.get("p", 1.0) for row in rows], method=adjust)[1]
    for row, p in zip(rows, adjusted, strict=True):
        row["p_adjusted"] = p if "p" in row else math.nan
        row["family"] = len(rows)
