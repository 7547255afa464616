"""Taking a study from its plan to its finished runs."""

import os
import platform
import shutil
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from socialrl.errors import BadInput, Damaged
from socialrl.settings import flatten
from socialrl.storage import load_arrays, write
from socialrl.study import claims, provenance, published, slurm
from socialrl.study.folder import FAILURE, damage, further_files_in, locked, require_ours
from socialrl.study.jobs import Job, jobs_of, made_by, upstream_of
from socialrl.study.manifest import (
    MANIFEST,
    ArmRecord,
    CodeCheck,
    Manifest,
    RunRecord,
    TransferRecord,
    now,
)
from socialrl.study.plan import Study
from socialrl.study.progress import say
from socialrl.study.resolved import resolved
from socialrl.study.reuse import place_runs
from socialrl.study.runner import Runner
from socialrl.training.run import RESULT

PACKAGES = (
    *("socialrl", "numpy", "numba", "torch", "scipy"),
    *("statsmodels", "pandas", "scikit-learn", "gymnasium"),
)


def _arm_records(study: Study, paths: Mapping[str, str]) -> list[ArmRecord]:
    records = []
    for arm in study.arms:
        settings = arm.settings
        worlds = [world for phase in settings.phases for world in (phase.world, phase.test_world)]
        worlds += [transfer.world for transfer in settings.transfers.values()]
        runs = [
            RunRecord(
                seed=seed,
                id=Path(paths[node.id]).name,
                upstream=upstream_of(node, paths),
                yokes=node.yokes,
            )
            for seed, node in study.graph.runs[arm].items()
        ]
        records.append(
            ArmRecord(
                condition=arm.condition,
                cell=arm.cell,
                generation=arm.generation,
                settings=settings.table,
                code=settings.code,
                score_name=settings.spaces.score_name,
                outcomes=list(settings.spaces.outcomes),
                notes=list(dict.fromkeys(note for world in worlds for note in world.notes())),
                transfers={
                    name: TransferRecord(id=transfer.id, score_name=transfer.spaces.score_name)
                    for name, transfer in settings.transfers.items()
                },
                measures=list(settings.spaces.measures),
                users_measures=settings.measure_ids,
                runs=runs,
            )
        )
    return records


def draft_manifest(study: Study) -> Manifest:
    """What a new folder's would be."""
    paths = {id: node.path for id, node in study.graph.nodes.items()}
    return _manifest(study, paths, None, True, False)


def _manifest(
    study: Study, paths: Mapping[str, str], before: Manifest | None, trains: bool, has_results: bool
) -> Manifest:
    """The versions and the machine are those that last trained a run."""
    manifest = Manifest(
        name=study.name,
        description=study.source.description,
        statistics=study.source.statistics,
        versions={"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        machine={
            "system": platform.system(),
            "processor": platform.machine(),
            "cores": os.cpu_count(),
        },
        started=now(),
        labels={key: str(words) for key, words in flatten(study.source.labels).items()},
        claims=claims.dated(
            study.claims, study.source.statistics, before.claims if before else [], has_results
        ),
        arms=_arm_records(study, paths),
    )
    kept = ["name", "started", "seconds", "checked", *([] if trains else ["versions", "machine"])]
    return manifest.model_copy(update={key: getattr(before, key) for key in kept if before})


def _accepted_code(
    runner: Runner, jobs: list[Job], sound: list[Job], before: Manifest | None
) -> tuple[set[str], bool]:
    """The other code whose stored results may stand, and whether that was shown by training."""
    code, check = jobs[0].code, before.checked if before else None
    known = set(check.reproduces) if check and check.code == code else set()
    finished = [job for job in sound if (job.path / RESULT).exists()]
    older = [job for job in finished if made_by(job.path / RESULT) not in (code, *known)]
    others = frozenset(made_by(job.path / RESULT) for job in older)
    if not older:
        return known, True
    lenient = [job._replace(accepted=others | known) for job in jobs]
    if len(sound) == len(jobs) and all(job.is_trained for job in lenient):
        say(
            "These runs were made by other code than today's, and are kept as they are.",
            runner.quiet,
        )
        if not all(job.is_done for job in lenient):
            provenance.require_same_play(older)
        return known | others, False
    say("Some runs here were made by other code. Checking that today's repeats them.", runner.quiet)
    if provenance.require_same_training(runner.study, older, jobs, runner.run):
        return known | others, True
    say("It does, and measures more, so they are all run again.", runner.quiet)
    return known, True


def _clear_away(jobs: list[Job], damaged: Mapping[Path, str], quiet: bool) -> None:
    """Whatever failed or was damaged is tried again."""
    for job in jobs:
        if job.path in damaged:
            say(f"{damaged[job.path]} That run starts again.", quiet)
            shutil.rmtree(job.path)
        (job.path / FAILURE).unlink(missing_ok=True)
        for file in further_files_in(job.path):
            try:
                load_arrays(file)
            except Damaged as error:
                say(f"{error} That test is taken again.", quiet)
                file.unlink()


def prepare(runner: Runner) -> list[Job]:
    """Make the folder this study's, or refuse with nothing touched. Returns what is left to do."""
    study, folder = runner.study, runner.folder
    before = Manifest.read(folder) if (folder / MANIFEST).exists() else None
    paths = place_runs(study, folder, before)
    jobs = jobs_of(study, folder, paths)
    damaged = {job.path: problem for job in jobs if (problem := damage(job.path))}
    sound = [job for job in jobs if job.path not in damaged]
    accepted, is_shown = _accepted_code(runner, jobs, sound, before)
    jobs = [job._replace(accepted=frozenset(accepted)) for job in jobs]

    trains = bool(damaged) or not all(job.is_trained for job in jobs)
    manifest = _manifest(study, paths, before, trains, any(folder.glob(f"runs/*/{RESULT}")))
    if is_shown and accepted:
        manifest.checked = CodeCheck(code=jobs[0].code, reproduces=sorted(accepted))
    shown = {"description", "statistics", "labels", "claims", "arms"}
    if (
        trains
        or not before
        or before.model_dump(include=shown) != manifest.model_dump(include=shown)
    ):
        published.withdraw(folder)
    if before is None:
        manifest.write(folder)  # A folder with files in it and no manifest is not taken for ours.
    for copy, original in study.originals.items():
        write(folder / copy, original.read_bytes())
    write(folder / "study.toml", tomli_w.dumps(resolved(study)))
    manifest.write(folder)
    for note in dict.fromkeys(note for arm in manifest.arms for note in arm.notes):
        say(note, runner.quiet)
    _clear_away(jobs, damaged, runner.quiet)
    return [job for job in jobs if not job.is_done]


def execute(
    study: Study,
    folder: Path,
    workers: int | None,
    on: str,
    quiet: bool,
    publish: Callable[[Path], Any],
) -> None:
    """Do whatever is left of the study in `folder`, then `publish` it."""
    runner, began = Runner.of(study, folder, workers, on, quiet), time.monotonic()
    claims.check(draft_manifest(study))
    require_ours(folder)
    with locked(folder):
        if ids := slurm.queued(folder):
            raise BadInput(
                f"{folder} has Slurm jobs under way. Wait, or stop them: scancel {' '.join(ids)}"
            )
        if jobs := prepare(runner):
            runner.run(jobs, publish)
        manifest = Manifest.read(folder)
        manifest.finished = now()
        manifest.seconds = round(manifest.seconds + time.monotonic() - began, 1)
        manifest.write(folder)
        publish(folder)
