"""The methods paragraph. Each part describes itself; this says which conditions had which."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from socialrl import plugins
from socialrl.learners import LEARNERS, LearnerSettings
from socialrl.reliance import RULES, RuleSettings
from socialrl.reporting.prose import counted, listed, quoted
from socialrl.settings import Table, flatten, in_brackets
from socialrl.study.manifest import ArmRecord, Manifest
from socialrl.teachers import TEACHERS, TeacherSettings
from socialrl.worlds import WORLDS, WorldSettings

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
MOST_VERSIONS = 12  # Of one sentence.


def describe(family: str, table: Table) -> str:
    """Writing a report runs nobody else's code, so their parts are described by their settings."""
    base, kinds, wording = FAMILIES[family]
    kinds_named = [table["kind"], table.get("imitation", {}).get("kind", "")]
    if any(":" in kind for kind in kinds_named) or table["kind"] == "gymnasium":
        shown = {key: value for key, value in table.items() if key not in ("teachers", "noise")}
        return wording.format(table["kind"]) + in_brackets(shown)
    return plugins.choose(base, kinds, table, Path(), family).describe()


def _changes(table: Table, before: Table) -> str:
    """In brackets, what differs from `before`."""
    now, then = flatten(table), flatten(before)
    return in_brackets(
        {key: now.get(key, "unset") for key in then | now if now.get(key) != then.get(key)}
    )


def _who(some: list[ArmRecord], everyone: list[ArmRecord]) -> str:
    """The shortest way of naming these arms: by one factor if it can be done, else one by one."""

    def factors(arm: ArmRecord) -> dict[str, str]:
        swept = {key: f"{key} = {value}" for key, value in arm.cell.items()}
        if "variant" in swept:
            swept["variant"] = f"the variant {quoted(arm.cell['variant'])}"
        generation = "the first generation" if arm.generation == 1 else "later generations"
        return {"condition": quoted(arm.condition), **swept, "generation": generation}

    names = list(factors(some[0]))
    for count in range(1, len(names) + 1):
        for chosen in combinations(names, count):
            labels = dict.fromkeys(", ".join(factors(arm)[key] for key in chosen) for arm in some)
            alike = [
                arm for arm in everyone if ", ".join(factors(arm)[key] for key in chosen) in labels
            ]
            if len(alike) == len(some):
                return listed(label if count == 1 else f"[{label}]" for label in labels)
    raise AssertionError("all the factors together tell every arm apart")


def _sentence(
    arms: list[ArmRecord],
    clause: Callable[[ArmRecord], str],
    instead: Callable[[ArmRecord, ArmRecord], str] | None = None,
) -> str:
    """One sentence if `clause` is true of every arm, and else one for each group of arms.

    `instead` words a later group by how it differs from the first.
    """
    groups: dict[str, list[ArmRecord]] = {}
    for arm in arms:
        groups.setdefault(clause(arm), []).append(arm)
    if len(groups) == 1:
        (text,) = groups
        return f"{text[:1].upper()}{text[1:]}." if text else ""
    groups.pop("", None)
    first, said = next(iter(groups.values()))[0], []
    for text, alike in list(groups.items())[:MOST_VERSIONS]:
        shorter = instead(alike[0], first) if instead and alike[0] is not first else ""
        said.append(f"In {_who(alike, arms)}, {shorter or text}.")
    if len(groups) > MOST_VERSIONS:
        said.append(
            f"The study file has {counted(len(groups) - MOST_VERSIONS, 'further version')} of this."
        )
    return " ".join(said)


def _part_sentence(arms: list[ArmRecord], family: str, wording: str) -> str:
    def clause(arm: ArmRecord) -> str:
        return wording.format(describe(family, arm.settings[family]))

    def instead(arm: ArmRecord, first: ArmRecord) -> str:
        own, usual = arm.settings[family], first.settings[family]
        if own["kind"] != usual["kind"]:
            return ""
        return f"the {family} was the same but for these values{_changes(own, usual)}"

    return _sentence(arms, clause, instead)


def _size(arm: ArmRecord, generations: int) -> str:
    lives = f"a chain of {generations} generations, each" if generations > 1 else "one agent,"
    seeds = counted(len(arm.runs), "seed")
    return f"for each of {seeds} there was {lives} trained for {counted(arm.games, 'game')}"


def _reliance(arm: ArmRecord) -> str:
    def rule(phase: Table) -> str:
        names = [quoted(name) for name in phase["reliance"]["teachers"]]
        whom = (
            f", with the {'teacher' if len(names) == 1 else 'teachers'} {listed(names)}"
            if names
            else ""
        )
        return describe("reliance", phase["reliance"]) + whom

    if not arm.settings.get("phases"):
        return rule(arm.settings)
    stretches = []
    for phase in arm.phases:
        length = counted(phase["games"], "game")
        text = f"in the phase {quoted(phase['name'])} ({length}) {rule(phase)}"
        for family in ("world", "learner"):
            if changes := _changes(phase[family], arm.settings[family]):
                text += f", and the {family} was changed{changes}"
        stretches.append(text)
    return "; then ".join(stretches)


def _teacher(arm: ArmRecord, name: str) -> str:
    if (teacher := arm.settings["teachers"].get(name)) is None:
        return ""
    noise = f", with {100 * teacher['noise']:g}% random actions" if teacher["noise"] else ""
    return f"the teacher {quoted(name)} was {describe('teacher', teacher)}{noise}"


def _exploring(chance: float) -> str:
    return f"with {100 * chance:g}% random actions" if chance else "greedily"


def _tests(arm: ArmRecord) -> str:
    test = arm.settings["test"]
    when = (
        f"every {counted(test['every'], 'game')}" if test["every"] < arm.games else "after training"
    )
    changed = f", in a changed world{in_brackets(test['world'])}" if test["world"] else ""
    return (
        f"{when} the learner played {counted(test['games'], 'test game')}, and at the end "
        f"{test['final_games']:,} more, alone, {_exploring(test['explore'])} and without learning"
        f"{changed}; the score was {arm.score_name}"
    )


def _transfer(arm: ArmRecord, name: str) -> str:
    if (test := arm.settings.get("transfer", {}).get(name)) is None:
        return ""
    changes = _changes(test["world"], arm.test_world)
    world = f"the final test's world with changes{changes}" if changes else "the final test's world"
    return (
        f"in the transfer test {quoted(name)} the trained learner played "
        f"{counted(test['games'], 'game')} alone and {_exploring(test['explore'])}, in {world}"
    )


def _analysis(manifest: Manifest) -> str:
    if len(manifest.conditions) == 1:
        return ""
    how, families = manifest.statistics, []
    if manifest.swept:
        families.append("combination of swept values")
    if manifest.has_generations:
        families.append("generation")
    if len({arm.score_name for arm in manifest.arms}) > 1:
        families.append("kind of score")
    within = f" within each {listed(families)}" if families else ""
    return (
        f"Conditions were compared on each seed's mean final score with two-sided "
        f"{TEST_NAMES[how.test]}, with {how.adjust.capitalize()} correction over all pairs of "
        f"conditions{within}."
    )


def methods(manifest: Manifest, versions: list[str]) -> str:
    """`versions` are those of socialrl that trained the runs."""
    arms = manifest.arms
    generations = {(arm.condition, *arm.cell.values()): arm.generation for arm in arms}
    teachers = dict.fromkeys(name for arm in arms for name in arm.settings["teachers"])
    transfers = dict.fromkeys(name for arm in arms for name in arm.transfers)
    said = [
        f"Agents were trained with socialrl {listed(versions)}.",
        _sentence(arms, lambda arm: _size(arm, generations[arm.condition, *arm.cell.values()])),
        _part_sentence(arms, "world", "training took place in {}"),
        *dict.fromkeys(note for arm in arms for note in arm.notes),
        _part_sentence(arms, "learner", "the learner was {}"),
        _sentence(arms, _reliance),
        *(_sentence(arms, partial(_teacher, name=name)) for name in teachers),
        _sentence(arms, _tests),
        *(_sentence(arms, partial(_transfer, name=name)) for name in transfers),
        _analysis(manifest),
    ]
    return " ".join(filter(None, said))
