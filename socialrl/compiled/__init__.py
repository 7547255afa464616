"""What lets one piece of Python run both compiled by numba and as it is."""

from socialrl.compiled.dice import Dice
from socialrl.compiled.parts import (
    Record,
    entry_point,
    inline,
    kernel,
    large_kernel,
    part,
    part_like,
)

__all__ = ["Dice", "Record", "entry_point", "inline", "kernel", "large_kernel", "part", "part_like"]
