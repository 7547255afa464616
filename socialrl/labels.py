"""Keeping users' labels as text in spreadsheets."""

import re


def is_formula(label: str) -> bool:
    """Whether a spreadsheet would run this text rather than show it."""
    return label.startswith(tuple("=+-@")) and not re.fullmatch(r"[+-]([\d.]+(e[+-]?\d+)?)?", label)


def inert(label: str) -> str:
    return f"'{label}" if is_formula(label) else label
