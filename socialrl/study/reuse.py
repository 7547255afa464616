"""Finding a study's runs among those that a folder holds, and refusing to lose any of them."""

from dataclasses import replace
from pathlib import Path

from socialrl.errors import BadInput
from socialrl.plugins.reads import changed_since
from socialrl.settings import Table, flatten
from socialrl.storage import load_notes
from socialrl.study.folder import further_files_in, holds_work, tabled_runs
from socialrl.study.graph import Arm, Graph
from socialrl.study.manifest import ArmRecord, Entry, Manifest
from socialrl.study.plan import Study
from socialrl.training.parsing import parse
from socialrl.training.run import RESULT
from socialrl.training.settings import id_of


def way_out(folder: Path) -> str:
    return f"Use --out with a new folder, undo the change, or delete {folder} to start again."


def _stored_paths(study: Study, folder: Path, manifest: Manifest) -> dict[str, str]:
    """The stored runs, under the ids that today's code gives them.

    Reading their settings again fills in whatever has been added to socialrl since.
    """
    planned = {id_of(arm.settings.table, arm.settings.code): arm.settings for arm in study.arms}
    arms = []
    for record in manifest.arms:
        key = id_of(record.settings, record.code)
        if key not in planned:
            settings = parse(record.settings | {"transfer": {}, "measures": {}}, folder)
            planned[key] = replace(settings, code=settings.code | record.code)
        seeds = [run.seed for run in record.runs]
        arms.append(Arm(record.condition, record.cell, record.generation, planned[key], seeds))
    graph, paths = Graph(arms), {}
    for arm, record in zip(arms, manifest.arms, strict=True):
        for run in record.runs:
            node = graph.runs[arm][run.seed]
            paths[node.id] = f"runs/{run.id}"
            paths |= {node.upstream[name].id: run.upstream[name].path for name in run.upstream}
    return paths


def _comparable(settings: Table, code: dict[str, str]) -> Table:
    phases = {phase["name"]: phase for phase in settings.get("phases", [])}
    return flatten(settings | {"phases": phases, "transfer": {}, "measures": {}, "code": code})


def _differences(old: ArmRecord, new: Arm) -> list[str]:
    was = _comparable(old.settings, old.code)
    now = _comparable(new.settings.table, new.settings.code)
    return [
        f"  {key.removeprefix('code.')}: its content has changed"
        if key.startswith("code.") or key.endswith(".file")
        else f"  {key}: was {was.get(key, 'unset')}, now {now.get(key, 'unset')}"
        for key in was
        if was[key] != now.get(key)
    ] or [f"  {key}: was unset, now {now[key]}" for key in now if key not in was]


def _explain_loss(study: Study, folder: Path, lost: list[Entry]) -> str | None:
    for old in lost:
        name = ", ".join(f"{key} {value!r}" for key, value in old.labels.items())
        same = [
            arm
            for arm in study.arms
            if (arm.condition, arm.generation) == (old.arm.condition, old.arm.generation)
            and old.run.seed in arm.seeds
        ]
        same = [arm for arm in same if arm.cell == old.arm.cell] or same
        if not same:
            return f"{folder} holds a run that this study leaves out ({name}). {way_out(folder)}"
        # A run whose own settings are as they were has lost its teacher, which is in `lost` too.
        if lines := _differences(old.arm, same[0]):
            if any(line.startswith("  test.") for line in lines):
                lines.append("To test the trained learners in a new way, add a [transfer.NAME].")
            heading = f"{folder} holds a run with other settings ({name}):"
            return "\n".join([heading, *lines, way_out(folder)])
    return None


def _require_same_data(folder: Path, paths: dict[str, str]) -> None:
    results = [folder / path / RESULT for path in paths.values()]
    results += [file for path in paths.values() for file in further_files_in(folder / path)]
    reads = {pair for file in results for pair in load_notes(file).get("reads", {}).items()}
    for name, content in sorted(reads):
        if changed_since({name: content}):
            raise BadInput(
                f"{folder} holds runs whose code read {name}: its content has changed. "
                f"{way_out(folder)}"
            )


def place_runs(study: Study, folder: Path, manifest: Manifest | None) -> dict[str, str]:
    """Where in the folder each of the study's runs lies, by its id."""
    stored = {}
    if manifest is not None:
        try:
            stored = _stored_paths(study, folder, manifest)
        except BadInput:  # Its code is gone, so only a run described in the same words is the same.
            described = {id_of(arm.settings, arm.code) for arm in manifest.arms}
            for arm in study.arms:
                if id_of(arm.settings.table, arm.settings.code) in described:
                    stored |= {node.id: node.path for node in study.graph.runs[arm].values()}
    entries = manifest.entries if manifest else []
    taken = {*stored.values(), *(entry.path for entry in entries)}
    paths = {}
    for node in study.graph.nodes.values():
        # A default that has changed since can give a new run the id of a stored one.
        unused = node.path if node.path not in taken else f"{node.path[:-16]}{id_of(node.id)}"
        paths[node.id] = stored.get(node.id, unused)

    worked = {run.name for run in (folder / "runs").glob("*") if holds_work(run)}
    kept = {Path(path).name for path in paths.values()}
    if lost := worked.union(tabled_runs(folder)) - kept:
        explained = _explain_loss(study, folder, [e for e in entries if e.run.id in lost])
        raise BadInput(
            explained
            or f"{folder / 'runs' / min(lost)} is not a run of this study. {way_out(folder)}"
        )
    _require_same_data(folder, paths)
    return paths
