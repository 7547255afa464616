"""Reading a study file and the changes given with `--set`."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

from socialrl.errors import BadInput, suggest
from socialrl.settings import Table, merge

MAX_BYTES = 5_000_000


def bundled() -> dict[str, Path]:
    """The studies at the top of the repository, which a wheel carries inside the package."""
    package = Path(__file__).parent.parent
    folder = package / "studies" if (package / "studies").is_dir() else package.parent / "studies"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def locate(study: str | Path) -> Path:
    """A study file, or the bundled study of that name."""
    if Path(study).is_file():
        return Path(study)
    if str(study) in bundled():
        return bundled()[str(study)]
    if Path(study, "study.toml").is_file():
        raise BadInput(
            f"{study} is a results folder. To go on with it: "
            f"socialrl run {Path(study, 'study.toml')}"
        )
    nearby = [str(path) for path in Path(study).parent.glob("*.toml")]
    raise BadInput(
        f"{study}: no such study file or bundled study. "
        f"{suggest(str(study), [*bundled(), *nearby])}"
    )


def locate_within(study: str | Path) -> Path:
    """`locate`, which also takes a results folder for the study that it holds."""
    own = Path(study, "study.toml")
    return own if own.is_file() and str(study) not in bundled() else locate(study)


def read(path: Path) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"a study file may have at most {MAX_BYTES:,} bytes.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise BadInput("this is not UTF-8 text. Save it again with the UTF-8 encoding.") from None
    except tomllib.TOMLDecodeError as error:
        where = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(where[1]) - 1].strip() if where else ""
        raise BadInput(f"not valid TOML: {error}: {line!r}. {_hint(line)}".strip()) from None


def _hint(line: str) -> str:
    hints = {
        "[“”‘’]": "Use straight quotes, not curly ones.",  # noqa: RUF001
        "\xa0": "There is a non-breaking space here; type an ordinary one.",
        r"=\s*[\d.]+\s*%": "Write a share as a fraction: 0.25 for 25%.",
        r"=\s*-?\d+,\d": "Write numbers as 0.25 or 200_000, without commas.",
        r"=\s*-?\.\d": "Put a zero before the decimal point.",
        r"\\": "Write paths with forward slashes.",
        r"=\s*(True|False)": "Write true and false in lower case.",
        r"=\s*[A-Za-z]|^\[.*[ %]": "Text, and names with spaces or signs, go in quotes.",
    }
    return next((hint for pattern, hint in hints.items() if re.search(pattern, line)), "")


def nest(key: str, value: Any) -> Table:
    """`a."b c".d` and a value as {"a": {"b c": {"d": value}}}. The quotes may be left out."""
    steps = [quoted or bare.strip() for quoted, bare in re.findall(r'\s*"([^"]*)"\s*|([^.]+)', key)]
    if not steps:
        raise BadInput(f"{key!r} is not the name of a setting.")
    return reduce(lambda inner, step: {step: inner}, reversed(steps), value)


def assignments(texts: Iterable[str]) -> Table:
    """`--set` arguments as {dotted key: value}."""
    changes = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise BadInput(f"--set {text}: write KEY=VALUE, such as --set games=1000.")
        try:
            changes[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            changes[key] = value.strip()  # The shell has taken the quotes from a string.
    return changes


def changed(table: Table, changes: Mapping[str, Any]) -> Table:
    conditions = table.get("conditions")
    change = merge({}, *(nest(key, value) for key, value in changes.items()))
    if isinstance(conditions, dict) and isinstance(change.get("conditions"), dict):
        for name in change["conditions"].keys() - conditions.keys():
            digits = re.findall(r"\d", name)  # "30% expert" is no slip for "50% expert".
            alike = [known for known in conditions if re.findall(r"\d", known) == digits]
            if close := get_close_matches(name, alike, 1, 0.85):
                raise BadInput(f"conditions.{name}: no such condition. Did you mean {close[0]!r}?")
    return overlay(table, change)


def overlay(table: Table, *changes: Table) -> Table:
    """`merge`, except that a misspelt teacher is refused instead of joining the others."""
    for change in changes:
        known, named = table.get("teachers"), change.get("teachers")
        if isinstance(known, dict) and isinstance(named, dict):
            for name, teacher in named.items():
                if name not in known and isinstance(teacher, dict) and "kind" not in teacher:
                    raise BadInput(
                        f"teachers.{name}: no such teacher. {suggest(name, known)} "
                        "To add one, give its kind."
                    )
        table = lay_over(table, change)
    return table


def lay_over(table: Table, *changes: Table) -> Table:
    """`merge`, except that phases replace the `games` of the layers beneath them."""
    for change in changes:
        table = merge(table, change)
        if change.get("phases") and "games" not in change:
            table.pop("games", None)
    return table
