"""The methods paragraph. Each part describes itself; this says which conditions had which."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from socialrl import plugins
from socialrl.learners import LEARNERS, LearnerSettings
from socialrl.reliance import RULES, RuleSettings
from socialrl.reporting.prose import counted, listed, quoted
from socialrl.reporting.versions import sentence_versions
from socialrl.settings import Table, flatten, in_brackets, merge
from socialrl.study.design import FINAL
from socialrl.study.manifest import ArmRecord, Manifest
from socialrl.teachers import TEACHERS, TeacherSettings
from socialrl.training.outline import Testing
from socialrl.worlds import WORLDS, WorldSettings
from socialrl.worlds.base import Map
from socialrl.worlds.encoding import Encoder

TEST_NAMES = {
    "welch": "Welch's t-tests",
    "student": "Student's t-tests",
    "pooled": "t-tests with the standard deviation pooled over all conditions",
    "paired": "paired t-tests",
}
FAMILIES: dict[str, tuple[Any, Mapping[str, Any], str]] = {
    "world": (WorldSettings, WORLDS, "the {} world"),
    "learner": (LearnerSettings, LEARNERS, "{}"),
    "reliance": (RuleSettings, RULES, "reliance was set by {}"),
    "teacher": (TeacherSettings, TEACHERS, "{}"),
}
ANOVA_NAMES = {
    "robust": (
        "an analysis of variance that allows unequal variances (the approximate Hotelling test)",
        "the ANOVA-type statistic",
    ),
    "classical": (
        "an analysis of variance with Type III sums of squares",
        "the Greenhouse-Geisser correction",
    ),
}
SENTENCE_END = re.compile(r"\. (?![^“]*”)")  # Not within quotes, as in a layout or a name.


def _is_anothers(table: Table) -> bool:
    kinds = [table["kind"], table.get("imitation", {}).get("kind", "")]
    return any(":" in kind for kind in kinds) or table["kind"] == "gymnasium"


def describe(family: str, table: Table) -> str:
    """Writing a report runs nobody else's code, so their parts are described by their settings."""
    base, kinds, wording = FAMILIES[family]
    if _is_anothers(table):
        shown = {key: value for key, value in table.items() if key not in ("teachers", "noise")}
        return wording.format(table["kind"]) + in_brackets(shown)
    return plugins.choose(base, kinds, table, Path(), family).describe()


def _changes(table: Table, before: Table) -> str:
    """In brackets, what differs from `before`."""
    now, then = flatten(table), flatten(before)
    return in_brackets(
        {key: now.get(key, "unset") for key in then | now if now.get(key) != then.get(key)}
    )


def _part_sentence(manifest: Manifest, family: str, wording: str) -> str:
    def clause(arm: ArmRecord) -> str:
        return wording.format(describe(family, arm.settings[family]))

    def instead(arm: ArmRecord, first: ArmRecord) -> str:
        own, usual = arm.settings[family], first.settings[family]
        if any(own.get(key) != usual.get(key) for key in ("kind", "cell", "network")):
            return ""
        return f"the {family} was the same but for these values{_changes(own, usual)}"

    return sentence_versions(manifest, clause, instead)


def _inputs(arm: ArmRecord) -> str:
    """What a network was shown. Another's world is not run to find out."""
    tables = [phase["world"] for phase in arm.phases]
    if arm.settings["learner"]["kind"] != "lstm-dqn" or _is_anothers(tables[0]):
        return ""
    worlds = [plugins.choose(WorldSettings, WORLDS, table, Path(), "world") for table in tables]
    spaces = worlds[0].spaces_with(worlds)
    categories = {feature.name for feature in spaces.features if feature.categorical}

    def named(shown: str | Map) -> str:
        if isinstance(shown, Map):
            side = 2 * shown.radius + 1
            return f"a {side} × {side} {shown.name} map centred on the player"  # noqa: RUF001
        return f"{shown} (one-hot)" if shown in categories else shown

    inputs = listed(map(named, spaces.inputs or spaces.names))
    return f"the network's {Encoder.new(spaces).inputs:,} inputs were {inputs}"


def _design(manifest: Manifest) -> str:
    levels = {"condition": [*map(quoted, manifest.conditions)]}
    for key in manifest.swept:
        own = list(dict.fromkeys(arm.cell[key] for arm in manifest.arms))
        levels[key] = [*map(quoted, own)] if key == "variant" else own
    factors = {key: own for key, own in levels.items() if len(own) > 1}
    described = [f"{manifest.label(key)} ({listed(own)})" for key, own in factors.items()]
    if len(factors) < 2:
        return f"The study varied {described[0]}." if factors else ""
    shape = " × ".join(str(len(own)) for own in factors.values())  # noqa: RUF001
    return f"The study crossed {listed(described)} in a {shape} design."


def _size(arm: ArmRecord, generations: int) -> str:
    seeds = [run.seed for run in arm.runs]
    is_range = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[-1] + 1))
    which = f"{seeds[0]} to {seeds[-1]}" if is_range else listed(map(str, seeds))
    whom = f"each of {len(seeds)} seeds ({which})" if len(seeds) > 1 else f"one seed ({which})"
    if generations > 1:
        lives = f"a chain of {generations} generations, each trained"
    else:
        lives = "one agent per condition, trained"
    return f"{whom} gave {lives} for {counted(arm.games, 'game')}"


def _phases(arm: ArmRecord) -> str:
    stretches = []
    for phase in arm.settings.get("phases", []):
        text = f"{quoted(phase['name'])} ({counted(phase['games'], 'game')})"
        changed = [
            f"the {family}{changes}"
            for family in ("world", "learner")
            if (changes := _changes(phase[family], arm.settings[family]))
        ]
        stretches.append(f"{text}, which changed {listed(changed)}" if changed else text)
    return f"the phases of training were {', then '.join(stretches)}" if stretches else ""


def _reliance(arm: ArmRecord) -> str:
    def rule(phase: Table) -> str:
        text, names = describe("reliance", phase["reliance"]), phase["reliance"]["teachers"]
        if len(names) == 1 and text.startswith("a teacher"):
            return text.replace("a teacher", f"the teacher {quoted(names[0])}", 1)
        teachers = "teacher" if len(names) == 1 else "teachers"
        return f"{text}, with the {teachers} {listed(map(quoted, names))}" if names else text

    rules = [rule(phase) for phase in arm.phases]
    if len(set(rules)) == 1:
        return rules[0]
    each = zip(rules, arm.phases, strict=True)
    return ", and then ".join(f"{text} (phase {quoted(phase['name'])})" for text, phase in each)


def _teacher(arm: ArmRecord, name: str) -> str:
    if (teacher := arm.settings["teachers"].get(name)) is None:
        return ""
    noise = f", with {100 * teacher['noise']:g}% random actions" if teacher["noise"] else ""
    who = f"the teacher {quoted(name)} was {describe('teacher', teacher)}{noise}"
    return f"{who}. {_upbringing(teacher, arm)}" if teacher["kind"] == "pretrained" else who


def _upbringing(teacher: Table, arm: ArmRecord) -> str:
    """A pretrained teacher's world, learner and tests, where they differ from its pupil's."""
    world = merge(arm.settings["world"], teacher["world"])
    said = []
    built_in = WORLDS.get(world["kind"])
    if not isinstance(built_in, type):  # Another's world has defaults that only its code knows.
        own = in_brackets({key: teacher[key] for key in ("world", "learner", "test")})
        return f"It had that world's default settings{own and ' but for these'}{own}"
    table = merge(built_in.study_defaults, teacher)
    learner, test = merge({"kind": "lstm-dqn"}, table["learner"]), table["test"]
    if changed := _world_changes(world, arm.settings["world"]):
        said.append(f"It trained in the learner's world, except that {changed}")
    said.append(f"It was {describe('learner', learner)}")
    how = Testing.parse(test, "test")
    tests = (
        f"It was tested on {counted(how.games, 'game')} after every {how.every:,}, "
        f"{_exploring(how.explore)}"
    )
    tested_in = merge(world, how.world)
    if changed := _world_changes(tested_in, world):
        tests += f"; in those, {changed}"
    return ". ".join([*said, tests])


def _world_changes(table: Table, before: Table) -> str:
    """The sentences of a world's description that `before`'s lacks, as clauses."""
    usual, own = (SENTENCE_END.split(describe("world", each)) for each in (before, table))
    if len(own) == 1:  # A world with no prose of its own.
        return f"some values were changed{_changes(table, before)}" if own != usual else ""
    changed = [text[0].lower() + text[1:] for text in own[1:] if text not in usual]
    return "; ".join(changed if own[0] == usual[0] else [f"it was {own[0]}", *changed])


def _teacher_instead(arm: ArmRecord, first: ArmRecord, name: str) -> str:
    own, usual = arm.settings["teachers"][name], first.settings["teachers"][name]
    if own["kind"] != usual["kind"]:
        return ""
    if own | {"noise": 0} == usual | {"noise": 0}:
        return f"it was the same, with {100 * own['noise']:g}% random actions"
    return f"it was the same but for these values{_changes(own, usual)}"


def _exploring(chance: float) -> str:
    return f"with {100 * chance:g}% random actions" if chance else "greedily"


def _tests(arm: ArmRecord) -> str:
    test = arm.settings["test"]
    when = (
        f"every {counted(test['every'], 'game')}" if test["every"] < arm.games else "after training"
    )
    other = _world_changes(arm.test_world, arm.phases[-1]["world"])
    changed = f". In tests, {other}" if other else ""
    return (
        f"{when} the learner played {counted(test['games'], 'test game')}, and at the end "
        f"{test['final_games']:,} more, alone, {_exploring(test['explore'])} and without learning"
        f"; the score was {arm.score_name}{changed}"
    )


def _transfer(arm: ArmRecord, name: str) -> str:
    if (test := arm.settings.get("transfer", {}).get(name)) is None:
        return ""
    changes = _world_changes(test["world"], arm.test_world)
    world = "the final test's world" + (f", except that {changes}" if changes else "")
    return (
        f"in the transfer test {quoted(name)} the trained learner played "
        f"{counted(test['games'], 'game')} alone and {_exploring(test['explore'])}, in {world}"
    )


def _analysis(manifest: Manifest, anova: pd.DataFrame) -> list[str]:
    how, families = manifest.statistics, []
    outcome = (
        "mean score in the final test" if how.outcome == "score" else manifest.label(how.outcome)
    )
    said = [f"The unit of analysis was the seed, and the outcome was its {outcome}."]
    if how.outcome == "curve_area":
        said.append("That is the mean score of the learner's tests during training.")
    if how.criterion is not None:
        said.append(f"The criterion of learning was a test score of {how.criterion:g}.")
    if len(anova):
        repeated = set(anova["analysis"]) - {FINAL}
        said.append(f"Factors were tested by {ANOVA_NAMES[how.anova][0]}.")
        if anova["at"].notna().any():
            said.append(
                f"Simple effects had {how.adjust.capitalize()} correction over the levels of the "
                "factor that was held fixed."
            )
        if repeated:
            over = listed(sorted(repeated))
            said.append(
                f"The {over} were repeated measures, tested with {ANOVA_NAMES[how.anova][1]}."
            )
    if len(manifest.conditions) == 1:
        return said
    if manifest.swept:
        families += [f"level of {manifest.label(key)}" for key in manifest.swept]
    if manifest.has_generations:
        families.append("generation")
    if len({arm.score_name for arm in manifest.arms}) > 1:
        families.append("kind of score")
    pairs = [f"{quoted(a)} against {quoted(b)}" for a, b in how.planned]
    if how.control is not None:
        pairs.insert(0, f"each condition against {quoted(how.control)}")
    family = f"the planned comparisons ({listed(pairs)})" if pairs else "all pairs of conditions"
    within = f" within each {listed(families)}" if families else ""
    said.append(
        f"Conditions were compared with two-sided {TEST_NAMES[how.test]}, with "
        f"{how.adjust.capitalize()} correction over {family}{within}."
    )
    if how.equivalence is not None:
        said.append(f"Equivalence to within {how.equivalence:g} was tested by two one-sided tests.")
    return said


def methods(manifest: Manifest, versions: list[str], anova: pd.DataFrame) -> str:
    """A line for each paragraph. `versions` are those of socialrl that trained the runs."""
    arms, sentence = manifest.arms, partial(sentence_versions, manifest)
    generations = {(arm.condition, *arm.cell.values()): arm.generation for arm in arms}
    teachers = dict.fromkeys(name for arm in arms for name in arm.settings["teachers"])
    transfers = dict.fromkeys(name for arm in arms for name in arm.transfers)
    paragraphs = [
        [
            f"Agents were trained with socialrl {listed(versions)}.",
            _design(manifest),
            sentence(lambda arm: _size(arm, generations[arm.condition, *arm.cell.values()])),
            _part_sentence(manifest, "world", "training took place in {}"),
            *dict.fromkeys(note for arm in arms for note in arm.notes),
            sentence(_phases),
        ],
        [_part_sentence(manifest, "learner", "the learner was {}"), sentence(_inputs)],
        [
            sentence(_reliance),
            *(
                sentence(partial(_teacher, name=name), partial(_teacher_instead, name=name))
                for name in teachers
            ),
        ],
        [sentence(_tests), *(sentence(partial(_transfer, name=name)) for name in transfers)],
        _analysis(manifest, anova),
    ]
    return "\n".join(" ".join(filter(None, said)) for said in paragraphs)
