"""The Python entry points. Each imports what it needs, so that none pays for the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from socialrl.errors import BadInput, Unfinished

if TYPE_CHECKING:
    import pandas as pd

    from socialrl.reporting.results import ReportedResults as Results
    from socialrl.teachers import Demonstrations

Place = str | Path
Changes = Mapping[str, Any] | None


def run(
    study: Place | Mapping[str, Any],
    out: Place | None = None,
    set: Changes = None,
    workers: int | None = None,
    on: str = "local",
    quiet: bool = False,
) -> Results:
    """Run or resume a study (a file, a bundled name or a dict) and write its report.

    `set` maps dotted keys to values. `out` defaults to results/NAME, or for a results folder's
    own study.toml to that folder. If some runs fail, the others finish and are reported, and
    then `Unfinished` is raised.
    """
    from socialrl.study.execution import execute
    from socialrl.study.manifest import MANIFEST
    from socialrl.study.plan import plan

    planned = plan(study, set)
    if out is None:
        path = Path() if isinstance(study, Mapping) else Path(study)
        own = path.name == "study.toml" and path.with_name(MANIFEST).exists()
        out = path.parent if own else Path("results", planned.name)
    execute(planned, Path(out), workers, on, quiet, _publish)
    results = load(out)
    _require_complete(results)
    return results


def _require_complete(results: Results) -> None:
    from socialrl.study.folder import failure, whole_state

    folder, entries, lines = results.folder, results.manifest.entries, []
    for entry in entries:
        if (state := whole_state(folder, entry)) != "finished":
            why = failure(folder / entry.path) if state == "failed" else "not finished"
            lines.append(f"  {entry.arm.condition}, seed {entry.run.seed} ({entry.path}): {why}")
    if lines:
        heading = (
            f"{len(lines)} of {len(entries)} runs did not finish. "
            f"{folder / 'report.html'} has the rest."
        )
        raise Unfinished("\n".join([heading, *lines[:10]]))


def _publish(folder: Path) -> None:
    report(folder, clip=True)


def _save_clip(folder: Path) -> None:
    from socialrl.study.published import CLIP
    from socialrl.study.stored import finished_entries
    from socialrl.viewer.export import save
    from socialrl.viewer.playback import Playback

    with suppress(BadInput):  # No run has finished, or none can be played again.
        entries = finished_entries(folder)
        if entries[0].arm.settings["world"]["kind"] != "gymnasium":
            names = list(dict.fromkeys(entry.arm.condition for entry in entries))[:5]
            save(
                Playback(folder, names, helped=False), folder / CLIP, seconds=12.5, panel_width=200
            )


def report(folder: Place, clip: bool = False) -> Path:
    """Rebuild the tables, figures and report.html from whichever runs have finished.

    `clip` also films the agents again, which imports any code that the study names.
    """
    from filelock import FileLock

    from socialrl.reporting.page import write_page
    from socialrl.study.tables import write_tables

    results = load(folder)
    with FileLock(results.folder / ".report.lock"):
        write_tables(results.folder)
        try:
            if clip:
                _save_clip(results.folder)
        finally:
            page = write_page(results)
    return page


def load(folder: Place) -> Results:
    """Open a results folder."""
    from socialrl.reporting.results import ReportedResults

    return ReportedResults(Path(folder))


def status(folder: Place) -> pd.DataFrame:
    """A row for each run: its state, and the training games that it has played."""
    import pandas as pd

    from socialrl.study.folder import games_played, state, whole_state
    from socialrl.study.manifest import Manifest

    rows = []
    for entry in Manifest.read(Path(folder)).entries:
        path, games = Path(folder, entry.path), entry.arm.games
        played = games if state(path) == "finished" else games_played(path)
        now = whole_state(Path(folder), entry)
        rows.append(entry.labels | {"status": now, "played": played, "games": games})
    return pd.DataFrame(rows)


def watch(
    folder: Place,
    conditions: Sequence[str] = (),
    save: Place | None = None,
    seed: int | None = None,
    cell: Changes = None,
    game: int | None = None,
    outcome: str | None = None,
    expert: bool = False,
    helped: bool | None = None,
    seconds: float = 20,
    generation: int | None = None,
    transfer: str | None = None,
    map: str | None = None,
) -> None:
    """Show trained agents side by side in a window, or `save` a .gif or a .png strip."""
    from socialrl.viewer.playback import Playback, show

    names = [conditions] if isinstance(conditions, str) else conditions
    playback = Playback(
        Path(folder), names, seed, cell, game, outcome, expert, helped, generation, transfer, map
    )
    if save is None:
        show(playback)
    else:
        from socialrl.viewer import export

        export.save(playback, Path(save), seconds)


def play(
    world: str,
    record: Place | None = None,
    set: Changes = None,
    games: int | None = None,
    seed: int | None = None,
    speed: float = 1,
    test: bool = False,
) -> Demonstrations:
    """Play by keyboard, in a kind of world or a study's, adding finished games to `record`.

    `test` deals the games of the agents' final test, in its world, for `seed` (by default the
    study's first).
    """
    from socialrl import plugins
    from socialrl.study import file
    from socialrl.study.plan import plan
    from socialrl.viewer import person
    from socialrl.worlds import WORLDS, WorldSettings

    changes = {f"world.{key.removeprefix('world.')}": value for key, value in (set or {}).items()}
    is_study = world not in WORLDS and (world in file.bundled() or Path(world).exists())
    path = file.locate_within(world) if is_study else None
    table = file.read(path) if path else {"world": {"kind": world}}
    if test:
        arm = plan(path or table, changes).arms[0]
        settings, seed = arm.settings.phases[-1].test_world, arm.seeds[0] if seed is None else seed
    else:
        own, base = file.changed(table, changes).get("world", {}), path.parent if path else Path()
        settings = plugins.choose(WorldSettings, WORLDS, own, base, "world")
    return person.play(settings, Path(record) if record else None, games, seed, speed, test)


def score(file: Place, study: Place | None = None) -> pd.DataFrame:
    """A row for each game of a recording, with the measures of final.csv.

    A `study` adds its own `[measures]`. A results folder also adds its learners' rows for the same
    games, if the recording holds test games; the recording's own `condition` is then its player.
    """
    import pandas as pd

    from socialrl.study import scoring
    from socialrl.study.file import locate_within, read
    from socialrl.teachers import Demonstrations

    recorded, path = Demonstrations.load(Path(file)), locate_within(study) if study else None
    measures = read(path).get("measures", {}) if path else {}
    try:
        table = scoring.score(recorded, measures, path.parent if path else Path())
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    table.insert(0, "condition", recorded.demonstrator)
    if study and Path(study).is_dir():
        agents = scoring.agents_on_same_games(recorded, load(study))
        if len(agents):
            table = pd.concat([agents, table], ignore_index=True).drop(columns="setup")
    return table


def record(
    folder: Place,
    file: Place,
    condition: str | None = None,
    seed: int | None = None,
    cell: Changes = None,
    games: int = 20,
    trained: int | None = None,
    teacher: str | None = None,
    generation: int | None = None,
) -> Demonstrations:
    """Write demonstrations by a trained agent, or by one of its teachers, to a new file."""
    from socialrl.storage import require_new

    require_new(Path(file))
    if not 1 <= games <= 100_000:
        raise BadInput(f"Record from 1 to 100,000 games, not {games}.")
    recorded = (
        load(folder).stored(condition, seed, cell, generation).demonstrate(games, trained, teacher)
    )
    recorded.save_new(Path(file))
    return recorded
