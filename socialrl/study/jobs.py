"""A job: one run, in a form that any process can pick up."""

import errno
import traceback
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from socialrl import plugins
from socialrl.compiled.cache import own_sources
from socialrl.compiled.state import Unsaveable
from socialrl.errors import BadInput
from socialrl.plugins.reads import Reads, changed_since, noting_reads
from socialrl.settings import Table
from socialrl.storage import digest, load_notes, save_arrays, write
from socialrl.study.folder import FAILURE, LOCK, further_files, measure_file, state, transfer_file
from socialrl.study.graph import Node
from socialrl.study.migration import FIRST_RELEASE
from socialrl.study.plan import Study
from socialrl.study.work import expected_seconds
from socialrl.teachers.yoked import TRAINING_GAMES
from socialrl.training.assembly import Assembly
from socialrl.training.checks import Mistake, shared_generators_restored
from socialrl.training.evaluation import Evaluation
from socialrl.training.measures import measure_games
from socialrl.training.parsing import parse
from socialrl.training.placement import Placement, Upstream
from socialrl.training.run import CHECKPOINT, RESULT, Failed, Run
from socialrl.training.trial import where_in_users_code

DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
NUMERIC_LIBRARIES = ("numpy", "numba", "torch", "scikit-learn", "gymnasium")


@cache
def own_code() -> str:
    """A digest of all in socialrl and its libraries that could change a run's numbers."""
    return digest(" ".join([own_sources(), *map(version, NUMERIC_LIBRARIES)]).encode())


def made_by(file: Path) -> str:
    return load_notes(file).get("code", FIRST_RELEASE)


class Job(NamedTuple):
    place: Placement
    table: Table
    aim: float | None
    transfers: dict[str, Table]
    measures: dict[str, str]
    """Both by their ids. Conditions that share a run may each give it some."""
    keeps_games: bool
    """Whether another run is yoked to this one."""
    has_users_code: bool
    kind: str
    """The same for runs that differ only in their seed."""
    seconds: float
    """A rough guess at its work."""
    code: str
    accepted: frozenset[str] = frozenset()
    """Other code whose results may stand."""

    @property
    def path(self) -> Path:
        return self.place.directory

    @property
    def games(self) -> int:
        return self.table["games"]

    @property
    def needs(self) -> list[Path]:
        return [self.place.folder / upstream.path for upstream in self.place.upstream.values()]

    def stands(self, file: Path) -> bool:
        return file.exists() and made_by(file) in (self.code, *self.accepted)

    @property
    def is_trained(self) -> bool:
        has_games = not self.keeps_games or (self.path / TRAINING_GAMES).exists()
        return has_games and self.stands(self.path / RESULT)

    @property
    def is_done(self) -> bool:
        further = further_files(self.path, self.transfers, self.measures)
        return self.is_trained and all(map(self.stands, further))

    def assemble(self) -> Assembly:
        settings = parse(
            self.table | {"transfer": self.transfers, "measures": {}}, self.place.folder
        )
        return Assembly(replace(settings, aim=self.aim), self.place)


def upstream_of(node: Node, paths: Mapping[str, str]) -> dict[str, Upstream]:
    return {
        name: Upstream(
            path=paths[behind.id],
            games=behind.settings.games,
            learner=None if behind.settings.is_expert else behind.settings.learner.dump(),
        )
        for name, behind in node.upstream.items()
    }


def jobs_of(study: Study, folder: Path, paths: Mapping[str, str] | None = None) -> list[Job]:
    """Every run of the study, each after its teachers."""
    nodes = study.graph.nodes
    paths = paths or {id: node.path for id, node in nodes.items()}
    twins = {twin.id for node in nodes.values() for twin in node.twins}
    transfers: dict[str, dict[str, Table]] = {id: {} for id in nodes}
    measures: dict[str, dict[str, str]] = {id: {} for id in nodes}
    for arm, runs in study.graph.runs.items():
        own = {transfer.id: transfer.dump() for transfer in arm.settings.transfers.values()}
        ids, named = arm.settings.measure_ids, arm.settings.outline.measures
        for node in runs.values():
            transfers[node.id] |= own
            measures[node.id] |= {ids[name]: named[name] for name in ids}
    distinct = {node.settings for node in nodes.values()}
    seconds = {settings: expected_seconds(settings) for settings in distinct}
    libraries = {
        name for each in distinct for phase in each.phases for name in phase.world.libraries()
    }
    code, folder = " ".join([own_code(), *sorted(libraries)]), folder.resolve()
    return [
        Job(
            place=Placement(
                folder, paths[id], node.seed, node.generation, upstream_of(node, paths), node.yokes
            ),
            table=node.settings.table,
            aim=node.settings.aim,
            transfers=transfers[id],
            measures=measures[id],
            keeps_games=id in twins,
            has_users_code=bool(node.settings.code or transfers[id] or measures[id]),
            kind=node.settings.training_id + node.settings.testing_id,
            seconds=seconds[node.settings],
            code=code,
        )
        for id, node in nodes.items()
    ]


def _can_resume(job: Job) -> bool:
    notes = load_notes(job.path / CHECKPOINT)
    is_alike = (notes.get("code"), notes.get("keeps_games")) == (job.code, job.keeps_games)
    return is_alike and not changed_since(notes["reads"])


def _train(job: Job, assembly: Assembly, reads: Reads) -> None:
    for name, teacher in job.place.upstream.items():
        if state(job.place.folder / teacher.path) != "finished":
            raise Failed(f"its teacher {name!r}, in {teacher.path}, did not finish training")
    assembly.settings.learner.require_device()
    if not _can_resume(job):
        (job.path / CHECKPOINT).unlink(missing_ok=True)
    Run(assembly, job.keeps_games, job.code, reads).finish()


def _test_transfers(job: Job, assembly: Assembly, reads: Reads) -> None:
    for id, transfer in assembly.settings.transfers.items():
        if not job.stands(file := transfer_file(job.path, id)):
            assembly.load(job.games)
            games = Evaluation(assembly).transfer(transfer).stored(transfer.spaces)
            save_arrays(file, games, outcomes=transfer.spaces.outcomes, code=job.code, reads=reads)


def _take_measures(job: Job, assembly: Assembly, reads: Reads) -> None:
    for test in (None, *job.transfers):
        files = {id: measure_file(job.path, id, test) for id in job.measures}
        functions = {
            id: plugins.load(reference, job.place.folder, "measures")
            for id, reference in job.measures.items()
            if not job.stands(files[id])
        }
        if not functions:
            continue
        assembly.load(job.games)
        transfer = None if test is None else assembly.settings.transfers[test]
        values: dict[str, list[np.ndarray]] = {id: [] for id in functions}
        for turns in Evaluation(assembly).turns(transfer):
            table = turns.table((transfer or assembly).spaces)
            for id, function in functions.items():
                values[id].append(measure_games(function, table))
        for id, pieces in values.items():
            save_arrays(files[id], {"values": np.concatenate(pieces)}, code=job.code, reads=reads)


def _finish(job: Job, reads: Reads) -> None:
    if not job.code.startswith(own_code()):
        raise Failed("socialrl's code changed after the study was started")
    assembly = job.assemble()
    try:
        if not job.is_trained:
            _train(job, assembly, reads)
        _test_transfers(job, assembly, reads)
        _take_measures(job, assembly, reads)
    except Unsaveable:  # The checkpoint holds a part that a new run does not have.
        (job.path / CHECKPOINT).unlink()
        _finish(job, reads)
    except Mistake as mistake:
        raise Failed(mistake.explain(assembly.evidence, assembly.spaces)) from None


def perform(job: Job) -> None:
    """Finish the run. A failure of its own is written down, so that other runs go on."""
    job.path.mkdir(parents=True, exist_ok=True)
    with FileLock(job.path / LOCK), shared_generators_restored():
        if job.is_done:
            return
        try:
            with noting_reads() if job.has_users_code else nullcontext(Reads()) as reads:
                _finish(job, reads)
        except (Failed, BadInput) as error:
            write(job.path / FAILURE, f"{error}\n")
        except Exception as error:
            if isinstance(error, OSError) and error.errno in DISK_TROUBLE:
                raise  # No fault of this run.
            summary = f"{type(error).__name__}: {error}".splitlines()[0]
            place = where_in_users_code(error)
            if isinstance(error, IndexError) and job.has_users_code and not place:
                place = " (in your compiled code; NUMBA_DISABLE_JIT=1 shows the line)"
            write(job.path / FAILURE, f"{summary}{place}\n\n{traceback.format_exc()}")
