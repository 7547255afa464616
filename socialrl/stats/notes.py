"""What an analysis says beside its result. The command prints these on standard error."""

import warnings


class Caution(UserWarning):
    """The table was read or grouped in a way that its owner should check."""


class LeftOut(Caution):
    """Rows were left out of an analysis."""


def warn(note: Caution) -> None:
    warnings.warn(note, stacklevel=3)
