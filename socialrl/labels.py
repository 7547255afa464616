"""Users' labels as text, which spreadsheets must leave as it is."""

import json
import re


def swept_label(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def is_formula(label: str) -> bool:
    """Whether a spreadsheet would run this text rather than show it."""
    return label.startswith(tuple("=+-@")) and not re.fullmatch(r"[+-]([\d.]+(e[+-]?\d+)?)?", label)


def inert(label: str) -> str:
    return f"'{label}" if is_formula(label) else label
