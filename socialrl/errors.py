"""The errors that reach users as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class BadInput(ValueError):
    """Something the user gave us cannot be used. The command line exits with status 2."""


class Damaged(BadInput):
    """A stored file no longer holds what was written to it."""


class Unfinished(RuntimeError):
    """Some of a study's runs did not finish. The command line exits with status 1."""


def suggest(found: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely intention, or else the choices."""
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(found.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from: {', '.join(map(repr, choices))}." if choices else "There are none."
