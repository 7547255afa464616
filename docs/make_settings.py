"""Write docs/settings.md from the settings classes: python docs/make_settings.py"""

import json
from collections.abc import Iterator
from inspect import cleandoc
from pathlib import Path

from pydantic.fields import FieldInfo

from socialrl import plugins
from socialrl.learners import IMITATIONS, LEARNERS
from socialrl.reliance import RULES
from socialrl.settings import Settings, flatten
from socialrl.study.outline import Claim, StudyFile
from socialrl.teachers import TEACHERS
from socialrl.training.outline import PhaseTable, Testing, TransferTable
from socialrl.worlds import WORLDS, WorldSettings
from socialrl.worlds.bushes import FoodSettings

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

Every key of a [study file](studies.md), with its default and limits. The first kind in each
section is the default one. `python docs/make_settings.py` writes this page from the code.
"""
SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def limits(field: FieldInfo) -> str:
    bounds = [
        (sign, getattr(rule, key))
        for rule in field.metadata
        for key, sign in SIGNS.items()
        if hasattr(rule, key)
    ]
    return ", ".join(
        f"{sign} {bound:,.0f}" if abs(bound) >= 1 else f"{sign} {bound:g}" for sign, bound in bounds
    )


def rows(model: type[Settings], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if isinstance(field.default, Settings):
            yield from rows(type(field.default), f"{prefix}{name}.")
        elif name != "kind" and not (model is StudyFile and not field.description):
            assert field.description, f"{model.__name__}.{name} has no description"
            default = (
                "needed"
                if field.is_required()
                else ""
                if field.default is None
                else f"`{json.dumps(field.default)}`"
            )
            yield (
                f"| `{prefix}{name}` | {default} | {limits(field)} | "
                f"{' '.join(field.description.split())} |\n"
            )


def section(title: str, model: type[Settings]) -> str:
    text = f"\n{title}\n\n" + f"{cleandoc(model.__doc__ or '')}\n\n" * bool(model.__doc__)
    text += "| key | default | limits | meaning |\n| --- | --- | --- | --- |\n" + "".join(
        rows(model)
    )
    if issubclass(model, WorldSettings):
        for whose, table in (
            ("a study", model.study_defaults),
            ("a `pretrained` teacher", model.expert_defaults),
        ):
            values = ", ".join(
                f"`{key} = {json.dumps(value)}`" for key, value in flatten(table).items()
            )
            text += f"\nIn this world, {whose} defaults to {values}.\n"
    return text


def page() -> str:
    text = INTRODUCTION + section("## The study", StudyFile) + section("## `[test]`", Testing)
    text += section("## `[transfer.NAME]`", TransferTable) + section("## `[[phases]]`", PhaseTable)
    text += section("## `[[claims]]`", Claim)
    for table, kinds in (
        ("world", WORLDS),
        ("learner", LEARNERS),
        ("learner.imitation", IMITATIONS),
        ("teachers.NAME", TEACHERS),
        ("reliance", RULES),
    ):
        text += f"\n## `[{table}]`\n"
        for kind, model in kinds.items():
            text += section(
                f'### `kind = "{kind}"`',
                plugins.load(model, Path(), "") if isinstance(model, str) else model,
            )
            if kind == "bushes":
                text += section("### `[world.foods.NAME]`", FoodSettings)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
