"""A reader could rerun the study from its methods: no setting can change unmentioned."""

import pandas as pd
import pytest

from socialrl.learners import IMITATIONS, LEARNERS
from socialrl.reliance import RULES
from socialrl.reporting.methods import methods
from socialrl.settings import Settings, flatten, merge
from socialrl.study.execution import draft_manifest
from socialrl.study.file import nest
from socialrl.study.outline import Statistics
from socialrl.study.plan import plan
from socialrl.teachers import TEACHERS
from socialrl.training import outline
from socialrl.worlds import WORLDS
from socialrl.worlds.bushes import FoodSettings

BASE = {
    "teachers": {"t": {"kind": "pretrained"}},
    "reliance": {"kind": "share", "share": 0.5, "teachers": ["t"]},
    "conditions": {"a": {}, "b": {}, "c": {}},
}
PRIOR = {"t": {"kind": "prior", "demonstrator": "u"}, "u": {"kind": "random"}}
# Settings whose other value cannot be made by rule, or which count only beside another.
OTHER_VALUES = {
    "start_energy": 20,
    "layout": "B . F\n. . W",
    "look": "corn",
    "letter": "z",
    "edges": {"hunger": [0.3]},
    "world": {"turns": 40},
    "learner": {"batch": 7},
    "test": {"games": 7},
    "aim": 20,
    "outcome": "bites",
    "control": "a",
    "planned": [["a", "b"]],
    "foods": ["bush"],
    "window": "game",
    "start": None,
    "end": None,
}
NEEDS = {
    "temperature": {"choice": "softmax"},
    "priority.correction": {"priority": {"exponent": 0.5}},
    "priority.teacher_bonus": {"priority": {"exponent": 0.5}},
    "demonstrations.share": {"demonstrations": {"games": 5}},
    "explore.games": {"explore": {"start": 0.5}},
    "td_weight": {"imitation": {"kind": "margin"}},
    "bandwidth": {"model": "gaussian"},
    "max_examples": {"model": "gaussian"},
    "leaf": {"model": "tree"},
}
# These name a file, code, a device or another teacher, or have tables of their own below.
APART = {
    "kind",
    "teachers",
    "teacher",
    "demonstrator",
    "file",
    "layout_file",
    "network",
    "device",
    "imitation",
}
PARTS = [
    *(("world", {"kind": kind}, WORLDS[kind]) for kind in ("bushes", "cartpole", "platformer")),
    ("world.foods.nut", {}, FoodSettings),
    *(("learner", {"kind": kind}, model) for kind, model in LEARNERS.items()),
    *(("learner.imitation", {"kind": kind}, model) for kind, model in IMITATIONS.items()),
    *(("reliance", {"kind": kind}, model) for kind, model in RULES.items()),
    *(
        ("teachers.t", {"kind": kind}, TEACHERS[kind])
        for kind in ("pretrained", "scripted", "random", "prior")
    ),
    ("test", {}, outline.Testing),
    ("statistics", {}, Statistics),
]


def paragraph(study):
    manifest = draft_manifest(plan(study))
    return methods(manifest, ["1"], pd.DataFrame({"analysis": ["final test"], "at": "a"}))


def fields(model, prefix=""):
    for name, field in model.model_fields.items():
        if isinstance(field.default, Settings) and name not in APART:
            yield from fields(type(field.default), f"{prefix}{name}.")
        elif name not in APART and (name, model.__name__) != ("foods", "BushSettings"):
            yield prefix + name, field


def other_value(key, field, current):
    if key == "test" and isinstance(current, str):
        return "paired"
    if OTHER_VALUES.get(key.rpartition(".")[2]) is not None:
        return OTHER_VALUES[key.rpartition(".")[2]]
    if isinstance(current, bool):
        return not current
    if isinstance(current, str):
        return next(word for word in field.annotation.__args__ if word != current)
    if "float" in str(field.annotation):
        return 0.9 * current if current else 0.3
    return (current or 1) + 1


@pytest.mark.parametrize(("where", "table", "model"), PARTS, ids=lambda value: str(value)[:24])
def test_every_setting_that_changes_is_found_in_the_methods(where, table, model):
    study = merge(BASE, nest(where, table))
    if table.get("kind") in ("prior", "requests"):
        study["teachers"] = PRIOR
        study["reliance"] |= {"demonstrator": "u"} if where == "reliance" else {}
    unmentioned = []
    for key, field in fields(model):
        usual = merge(
            study, nest(where, NEEDS.get(key, {}) if where != "learner.imitation" else {})
        )
        resolved = flatten(plan(usual).tables["a"][0])
        current = resolved.get(f"{where}.{key}", field.default)
        changed = merge(usual, nest(f"{where}.{key}", other_value(key, field, current)))
        if paragraph(changed) == paragraph(usual):
            unmentioned.append(key)
    assert not unmentioned


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"games": 123}, "123 games"),
        ({"seeds": [4, 9]}, "2 seeds (4 and 9)"),
        ({"generations": 3}, "a chain of 3 generations"),
        ({"sweep": {"teachers.t.noise": [0, 0.3]}}, "t noise (0 and 0.3)"),
        (
            {"variants": {"x": {}, "y": {"world": {"size": 7}}}},
            "In the variant “y”, the world was the same but for these values (size = 7)",
        ),
        (
            {"transfer": {"far": {"world": {"size": 7}, "games": 11}}},
            "“far” the trained learner played 11 games",
        ),
        (
            {
                "phases": [
                    {"games": 5},
                    {"games": 6, "learner": {"discount": 0.5}, "reliance": {"share": 1}},
                ]
            },
            "“phase 2” (6 games), which changed the learner (discount = 0.5)",
        ),
    ],
)
def test_the_design_is_found_in_the_methods(change, words):
    assert words in paragraph(merge(BASE, change))


def test_a_teachers_training_is_told_in_sentences():
    text = paragraph(BASE)
    assert " = " not in text
    assert "except that the rewards were 0.3 for a bite, 1 for surviving" in text
    assert "a target network copied every 500 games" in text
    assert "in those, the forager began with an energy of 15." in text


def test_a_test_worlds_layout_is_given_whole():
    layouts = {"world": {"layout": "B F .\n. . W"}, "test": {"world": {"layout": "B F .\nW . ."}}}
    rows = plan(merge(BASE, layouts)).arms[0].settings.phases[0].test_world.layout.splitlines()
    in_tests = paragraph(merge(BASE, layouts)).partition("In tests, ")[2]
    assert f"“{' / '.join(rows)}”" in in_tests


def test_the_networks_inputs_are_named_and_counted():
    assert (
        "The network's 181 inputs were a 9 × 9 bush map centred on the player, a 9 × 9 wolf map "  # noqa: RUF001
        "centred on the player, wall x (one-hot), wall y (one-hot) and hunger."
    ) in paragraph(BASE)
    assert "inputs" not in paragraph(merge(BASE, {"learner": {"kind": "q-learning"}}))
