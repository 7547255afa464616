"""The base of every part's settings, and the messages for values that do not fit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from socialrl.errors import BadInput, suggest

Table = dict[str, Any]

Probability = Annotated[float, Field(ge=0, le=1)]
Games = Annotated[int, Field(ge=1, le=1_000_000_000)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Reward = Annotated[float, Field(ge=-1e9, le=1e9)]


class Settings(BaseModel):
    """Frozen and checked. The string under each field is its entry in docs/settings.md."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: Any, info: ValidationInfo) -> Any:
        wanted = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and wanted is not bool:
            raise ValueError("this is not a true-or-false setting")
        return value

    @classmethod
    def with_parts(cls, table: Table, base: Path, where: str) -> Table:
        """`table`, with any inner table that has a `kind` of its own made into its settings."""
        return table

    @classmethod
    def parse(cls, table: Any, where: str) -> Self:
        """Check a table from a study file; `where` is its dotted key, for the message."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise BadInput(_explain(cls, error.errors(), where)) from None

    def dump(self) -> Table:
        return self.model_dump(mode="json", exclude_none=True)

    def identity(self) -> Table:
        """What differs from the defaults, so that a setting added later leaves it as it is."""
        return self.model_dump(mode="json", exclude_defaults=True) | self.model_dump(
            include={"kind"}
        )

    def outside_code(self) -> dict[str, str]:
        """A digest of any user's code that these settings lead to, other than as `module:Name`."""
        return {}

    def in_brackets(self, *left_out: str) -> str:
        """The values, to follow a name in the methods paragraph."""
        shown = {key: value for key, value in self.dump().items() if key not in left_out}
        return in_brackets(shown)


def in_brackets(table: Mapping[str, Any]) -> str:
    """{"rewards": {"hidden_block": 1}} as " (rewards hidden block = 1)"."""
    pairs = [
        f"{key.replace('.', ' ').replace('_', ' ')} = {_spoken(value)}"
        for key, value in flatten(table).items()
        if key != "kind"
    ]
    return f" ({', '.join(pairs)})" if pairs else ""


def _spoken(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_spoken, value))}]"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _explain(model: type[BaseModel], errors: list[ErrorDetails], where: str) -> str:
    error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
    keys = [where] if where else []
    for step in error["loc"]:
        if step not in model.model_fields and error["type"] != "extra_forbidden":
            break  # What follows is the name of a union's member, which no user typed.
        keys.append(str(step))
        inner = getattr(model.model_fields.get(str(step)), "annotation", None)
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            model = inner
    key, found = ".".join(keys), error["input"]
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown setting. {suggest(keys[-1], model.model_fields)}"
    if error["type"] == "missing":
        return f"{key}: this setting is needed."
    if error["type"] in ("model_type", "dict_type"):
        return f"{key}: found {found!r}, but this should be a table, {{ key = value }}."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if isinstance(found, dict):
        return f"{key}: {reason}."
    if error.get("ctx", {}).get("le") == 1 and isinstance(found, int | float) and found <= 100:
        reason += f" (for {found:g}%, write {found / 100:g})"
    return f"{key}: found {found!r}, but {reason}."


def merge(base: Mapping[str, Any], *overrides: Mapping[str, Any]) -> Table:
    """Lay tables over each other. A table that names another `kind` starts afresh."""
    merged = dict(base)
    for override in overrides:
        if "kind" in merged and override.get("kind", merged["kind"]) != merged["kind"]:
            merged = {}
        for key, value in override.items():
            if isinstance(value, dict) and isinstance(merged.get(key), dict):
                merged[key] = merge(merged[key], value)
            elif isinstance(value, dict) and key == "phases" and isinstance(merged.get(key), list):
                merged[key] = _merge_phases(merged[key], value)
            else:
                merged[key] = value
    return merged


def _merge_phases(phases: list[Any], changes: Mapping[str, Any]) -> list[Any]:
    """Phases are a list, and `phases.NAME.games` changes the one of that name."""
    names = [phase.get("name") if isinstance(phase, dict) else None for phase in phases]
    merged = list(phases)
    for name, change in changes.items():
        if name not in names or not isinstance(change, dict):
            known = [known for known in names if isinstance(known, str)]
            raise BadInput(f"phases.{name}: write phases.NAME.KEY. {suggest(name, known)}")
        merged[names.index(name)] = merge(merged[names.index(name)], change)
    return merged


def flatten(table: Mapping[str, Any], prefix: str = "") -> Table:
    """{"a": {"b": 1}} as {"a.b": 1}."""
    flat: Table = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
