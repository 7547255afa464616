"""A sentence of the methods that differs between conditions, and who each version is about."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

from socialrl.reporting.prose import counted, listed, quoted
from socialrl.study.manifest import ArmRecord, Manifest

MOST_VERSIONS = 12


def _who(some: list[ArmRecord], everyone: list[ArmRecord], manifest: Manifest) -> str:
    """The shortest way of naming these arms: by one factor if it can be done, else by several."""

    def factors(arm: ArmRecord) -> dict[str, str]:
        swept = {key: f"with {manifest.label(key)} = {value}" for key, value in arm.cell.items()}
        if "variant" in swept:
            swept["variant"] = f"in the variant {quoted(arm.cell['variant'])}"
        generation = "in the first generation" if arm.generation == 1 else "in later generations"
        return {"generation": generation, "condition": f"in {quoted(arm.condition)}", **swept}

    def name(arm: ArmRecord, chosen: tuple[str, ...]) -> str:
        return " ".join(factors(arm)[key] for key in chosen)

    @cache
    def outside(chosen: tuple[str, ...]) -> set[str]:
        return {name(arm, chosen) for arm in everyone if id(arm) not in inside}

    inside, names = set(map(id, some)), list(factors(some[0]))
    choices: list[tuple[str, ...]] = []
    for count in range(1, len(names) + 1):
        choices += combinations(names[1:] + names[:1], count)
    # Each arm is named by as few factors as pick out none but these.
    labels = []
    for arm in some:
        for chosen in choices:
            if name(arm, chosen) not in outside(chosen):
                labels.append(name(arm, chosen))
                break
    text = listed(dict.fromkeys(labels)).replace(", in “", ", “").replace(" and in “", " and “")
    return text[0].upper() + text[1:]


def sentence_versions(
    manifest: Manifest,
    clause: Callable[[ArmRecord], str],
    instead: Callable[[ArmRecord, ArmRecord], str] | None = None,
) -> str:
    """One sentence if `clause` is true of every arm, and else one for each group of arms.

    `instead` words a later group by how it differs from the first.
    """
    arms = manifest.arms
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
        said.append(f"{_who(alike, arms, manifest)}, {shorter or text}.")
    if len(groups) > MOST_VERSIONS:
        said.append(
            f"The study file has {counted(len(groups) - MOST_VERSIONS, 'further version')} of this."
        )
    return " ".join(said)
