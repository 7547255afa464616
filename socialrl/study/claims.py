"""A study's predictions: checked before it runs, dated against its results, and judged."""

from collections.abc import Iterable, Iterator

import pandas as pd

from socialrl.errors import BadInput, suggest
from socialrl.labels import inert, swept_label
from socialrl.settings import Table, flatten
from socialrl.stats.samples import as_list
from socialrl.stats.verdicts import INCONCLUSIVE, WORST_FIRST, Finding, Measure
from socialrl.study.design import Design, is_time, scales
from socialrl.study.manifest import ArmRecord, ClaimRecord, Manifest
from socialrl.study.outline import Claim, Statistics
from socialrl.training.measures import RUN_MEASURES

COLUMNS = ["claim", "verdict", "evidence", "written"]
BEFORE, AFTER, WITHDRAWN = "before results", "after results", "withdrawn after results"


def _levels(table: Table) -> dict[str, str]:
    return {factor: swept_label(level) for factor, level in flatten(table).items()}


def _at(rows: pd.DataFrame, levels: dict[str, str]) -> pd.DataFrame:
    for factor, level in levels.items():
        rows = rows[rows[factor] == level]
    return rows


def measure_names(manifest: Manifest) -> list[str]:
    """The columns of runs.csv that hold a number."""
    names = [*RUN_MEASURES, *manifest.game_measures]
    if manifest.statistics.criterion is not None:
        names.append("games_to_criterion")
    for arm in manifest.arms:
        names += arm.outcomes
        names += [f"{start}_{name}" for name in arm.measures for start in ("training", "first")]
        per_teacher = ("teacher_score", "demonstration_score", "converged_reliance")
        names += [f"{measure}:{name}" for name in arm.sources for measure in per_teacher]
    return list(dict.fromkeys(names))


def _require(found: str, known: Iterable[str], key: str, what: str) -> None:
    if found not in (known := list(known)):
        raise BadInput(f"{key}: there is no {what} {found!r}. {suggest(found, known)}")


def _compared(claim: Claim, manifest: Manifest) -> Iterable[list[ArmRecord]]:
    """The sets of arms that meet in one of a claim's tests."""
    where = _levels(claim.where)
    places = [where, where | _levels(claim.than or {})]
    named = [*as_list(claim.higher), *as_list(claim.lower), *as_list(claim.equivalent)]
    sets: dict[tuple[str, ...], list[ArmRecord]] = {}
    for arm in manifest.arms:
        own = arm.cell | {"condition": arm.condition, "generation": str(arm.generation)}
        if not any(place.items() <= own.items() for place in places):
            continue
        if claim.effect:
            sets.setdefault((), []).append(arm)
        elif own[claim.by] in named:
            others = (own[factor] for factor in own if factor not in (claim.by, *where))
            sets.setdefault(tuple(others), []).append(arm)
    return sets.values()


def _check(claim: Claim, key: str, manifest: Manifest, levels: dict[str, list[str]]) -> None:
    how = manifest.statistics
    measure = claim.measure or how.outcome
    _require(measure, measure_names(manifest), f"{key}.measure", "measure")
    if claim.transfer is not None:
        transfers = [name for arm in manifest.arms for name in arm.transfers]
        _require(claim.transfer, transfers, f"{key}.transfer", "transfer test")
        _require(measure, manifest.test_measures, f"{key}.measure", "measure of a transfer test")
    for factor in (claim.by, *_levels(claim.where), *as_list(claim.effect)):
        _require(factor, levels, key, "factor")
    for factor, level in _levels(claim.where).items():
        _require(level, levels[factor], f"{key}.where", f"level of {factor} called")
        if factor in (as_list(claim.effect) or [claim.by]):
            raise BadInput(f"{key}.where: it fixes {factor}, whose levels the claim compares.")
    if claim.than is not None:
        where, than = _levels(claim.where), _levels(claim.than)
        if not than.keys() <= where.keys() or than.items() <= where.items():
            raise BadInput(f"{key}.than: give another level of a factor that `where` fixes.")
        for factor, level in than.items():
            _require(level, levels[factor], f"{key}.than", f"level of {factor} called")
    for factor in as_list(claim.effect):
        if len(levels[factor]) < 2:
            raise BadInput(f"{key}.effect: {factor} has only one level.")
    sides = [as_list(side) for side in (claim.higher, claim.lower, claim.equivalent, claim.mean_of)]
    named = [name for side in sides for name in side]
    for name in named:
        _require(name, levels[claim.by], key, f"level of {claim.by} called")
        if named.count(name) > 1:
            raise BadInput(f"{key}: it names {name!r} twice.")
    for arms in _compared(claim, manifest):
        if len(kinds := scales(measure, arms, claim.transfer)) > 1:
            raise BadInput(
                f"{key}: it would test {kinds[0]} against {kinds[1]}. "
                "Make a claim about each world by itself."
            )


def check(manifest: Manifest) -> None:
    """Refuse statistics, labels and claims that name what the study does not have."""
    how, levels = manifest.statistics, Design(manifest, pd.DataFrame(), pd.DataFrame()).levels
    _require(how.outcome, measure_names(manifest), "statistics.outcome", "measure")
    for name in (*as_list(how.control), *(name for pair in how.planned for name in pair)):
        _require(name, manifest.conditions, "statistics", "condition")
    if twice := [a for a, b in how.planned if a == b]:
        raise BadInput(f"statistics.planned: {twice[0]!r} is paired with itself.")
    for name in manifest.labels:
        _require(name, [*levels, *measure_names(manifest)], "labels", "factor or measure")
    for number, record in enumerate(manifest.claims, 1):
        if not record.withdrawn:
            _check(record.claim, f"claims.{number}", manifest, levels)


def dated(
    claims: list[Claim], how: Statistics, before: list[ClaimRecord], has_results: bool
) -> list[ClaimRecord]:
    """A claim is as old as its wording and its tests. One that is dropped later stays on record."""
    records = []
    for claim in claims:
        standing = [old for old in before if old.claim == claim and old.is_judged_by(how)]
        late = has_results and all(old.late for old in standing)
        records.append(ClaimRecord(claim=claim, statistics=how, late=late))
    dropped = [old for old in before if old.claim not in claims and not old.late]
    return records + [old.model_copy(update={"withdrawn": True}) for old in dropped if has_results]


def _measure(claim: Claim, rows: pd.DataFrame, how: Statistics) -> Measure:
    """The study's family of comparisons, with the claim's own pairs added if it lacks them."""
    options = how.pairwise()
    if claim.by != "condition":
        options |= {"control": None, "planned": None}
    elif how.control or how.planned:
        own = [(a, b) for a in as_list(claim.higher) for b in as_list(claim.lower)]
        options["planned"] = [*how.planned, *own] or None
    if claim.by == "generation":
        options["test"] = "paired"  # A seed's generations are one chain.
    return Measure(rows, "value", claim.by, **options)


def _findings(claim: Claim, cell: pd.DataFrame, how: Statistics) -> Iterator[Finding]:
    def measure_at(levels: dict[str, str]) -> Measure:
        return _measure(claim, _at(cell, levels)[[claim.by, "seed", "value"]], how)

    where = _levels(claim.where)
    measure = measure_at(where)
    if claim.between is not None:
        yield from (measure.within(name, *claim.between) for name in as_list(claim.mean_of))
    elif claim.equivalent is not None and claim.bound is not None:
        yield measure.equivalent(*claim.equivalent, claim.bound)
    elif claim.than is not None:
        other = measure_at(where | _levels(claim.than))
        yield measure.greater_lead(as_list(claim.higher), as_list(claim.lower), other)
    elif claim.times is not None:
        yield measure.at_least(as_list(claim.higher), as_list(claim.lower), claim.times)
    elif claim.margin is not None:
        yield measure.no_worse(as_list(claim.higher), as_list(claim.lower), claim.margin)
    else:
        yield measure.above(as_list(claim.higher), as_list(claim.lower))


def judge(claim: Claim, design: Design) -> Finding:
    """Where a claim is about several cells, the one that supports it least speaks for it."""
    how, where, effect = design.manifest.statistics, _levels(claim.where), as_list(claim.effect)
    name = claim.measure or how.outcome
    names_generation = "generation" in (claim.by, *where, *effect)
    every_row = design.values(name, claim.transfer, last_only=not names_generation)
    rows = _at(every_row, where)
    free = [factor for factor in design.factors if factor not in where]
    if rows.empty:
        return Finding(INCONCLUSIVE, f"no run has a value of {name}")
    if effect:
        repeated = "generation" if "generation" in effect else None
        factors = [*free, *as_list(repeated)]
        measure = Measure(rows[[*factors, "seed", "value"]], "value")
        verdict, evidence = measure.effect(effect, factors, how.anova, repeated)
        name_of_effect = " × ".join(map(design.manifest.label, effect))  # noqa: RUF001
        test = evidence.rpartition(": ")[2]
        found = [Finding(verdict, f"{name_of_effect}, in either direction: {test}")]
    else:
        others, found = [factor for factor in free if factor != claim.by], []
        for levels in rows[others].drop_duplicates().to_numpy() if others else [()]:
            cell = _at(every_row, dict(zip(others, levels, strict=True)))
            named = zip(map(design.manifest.label, others), levels, strict=True)
            at = "".join(f"{factor} = {level}: " for factor, level in named)
            found += [Finding(verdict, at + text) for verdict, text in _findings(claim, cell, how)]
    verdict, evidence = min(found, key=lambda finding: WORST_FIRST.index(finding.verdict))
    if is_time(name, design.manifest) and not rows["reached"].all():
        evidence += " (a run that never got there counts as all of its games)"
    return Finding(verdict, evidence)


def verdicts(design: Design, is_complete: bool) -> pd.DataFrame:
    """claims.csv."""
    rows = []
    for record in design.manifest.claims:
        written = WITHDRAWN if record.withdrawn else AFTER if record.late else BEFORE
        if not is_complete:
            finding = Finding(INCONCLUSIVE, "some runs have not finished")
        else:
            try:
                finding = judge(record.claim, design)
            except (BadInput, KeyError):
                if not record.withdrawn:
                    raise
                finding = Finding(INCONCLUSIVE, "the study no longer has what it names")
        rows.append([inert(record.claim.claim), finding.verdict, inert(finding.evidence), written])
    return pd.DataFrame(rows, columns=COLUMNS)
