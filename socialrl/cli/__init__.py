"""The command line: a thin layer over `socialrl.api`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from socialrl import api
from socialrl.cli import statistics
from socialrl.errors import BadInput, Unfinished
from socialrl.labels import inert

app = typer.Typer(
    help="When does learning from an expert help, and when does it hurt? Try: socialrl run quick",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Folder = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
Study = Annotated[str, Argument(help="A study file, or a name from `socialrl list`.")]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated."),
]
Cell = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="In a sweep: which swept value.")
]
Seed = Annotated[int | None, Option(help="Which seed's agent. Default: the first.")]
Generation = Annotated[int | None, Option(min=1, help="Which of a chain. Default: the last.")]


def _changes(texts: list[str] | None) -> dict[str, Any]:
    from socialrl.study.file import assignments

    return assignments(texts or [])


def _cell(texts: list[str] | None) -> dict[str, str]:
    return {key: value for key, _, value in (text.partition("=") for text in texts or [])}


def _show(table: Any) -> None:
    print(table.to_string(index=False))


@app.command()
def run(
    study: Study,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The results folder. Default: results/NAME.")
    ] = None,
    sets: Sets = None,
    workers: Annotated[
        int | None, Option(min=1, help="Processes. Default: one for each core.")
    ] = None,
    on: Annotated[str, Option(metavar="local|slurm", help="Where to run.")] = "local",
) -> None:
    """Run or resume a study, and write its report."""
    results = api.run(study, out, _changes(sets), workers, on)
    from socialrl.reporting import factorial, prose, tables
    from socialrl.reporting.cells import cells_of, outcome_in
    from socialrl.reporting.page import MAX_CELLS

    cells = cells_of(results)
    for cell in cells[:MAX_CELLS]:
        print(f"\n{cell.title}".rstrip(" "))
        _show(tables.main_table(cell))
        print(f"{prose.finding(cell)} {prose.best_share(cell)}".rstrip())
        if cell.transfer_scores:
            print()
            _show(tables.transfer_table(cell))
    if effects := factorial.headline(results.anova, results.manifest, outcome_in(cells)):
        print("", *effects, sep="\n")
    if len(results.claims):
        print()
    for claim in results.claims.itertuples():
        late = "" if claim.written == "before results" else f" ({claim.written})"
        print(f"{claim.verdict:>12}: {claim.claim}{late}")
    print(f"\nReport: {results.folder / 'report.html'}")


@app.command("list")
def list_studies() -> None:
    """List the bundled studies."""
    from socialrl.study import file

    for name, path in file.bundled().items():
        print(f"{name:21}{file.read(path)['description']}")


@app.command()
def new(study: Study, file: Annotated[Path, Argument(help="The copy to write.")]) -> None:
    """Copy a bundled study, with its comments, to edit."""
    from socialrl.storage import require_new, write
    from socialrl.study.file import locate

    require_new(file)
    write(file, locate(study).read_bytes())
    print(f"Edit {file}, then: socialrl run {file}")


@app.command()
def status(folder: Folder) -> None:
    """Show how far a study has come."""
    from socialrl.study import published
    from socialrl.study.manifest import Manifest

    runs = api.status(folder)
    counts = runs.assign(
        **{state: runs["status"] == state for state in ("finished", "started", "waiting", "failed")}
    )
    table = counts.groupby("condition", sort=False)[
        ["finished", "started", "waiting", "failed", "played", "games"]
    ].sum()
    _show(table.reset_index())
    if (done := table["finished"].sum()) < len(runs):
        print(f"Partial: {done} of {len(runs)} runs have finished.")
    elif published.is_current(folder, Manifest.read(folder)):
        print("Complete.")
    else:
        print(f"Every run has finished, but not the tables and report: socialrl report {folder}")


@app.command()
def report(folder: Folder) -> None:
    """Rebuild the tables and the report, from a half-finished study too."""
    print(f"{'Report' if api.load(folder).complete else 'Partial report'}: {api.report(folder)}")


for command in statistics.COMMANDS:
    app.command()(command)


@app.command()
def watch(
    folder: Folder,
    condition: Annotated[
        list[str] | None, Option(metavar="NAME", help="May be repeated. Default: the first eight.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .gif or a .png strip; needs no display.")
    ] = None,
    seed: Seed = None,
    cell: Cell = None,
    game: Annotated[int | None, Option(min=0, help="A game of final.csv.")] = None,
    outcome: Annotated[
        str | None, Option(help="Only games that ended so, such as starved.")
    ] = None,
    expert: Annotated[bool, Option("--expert", help="Add a panel for the teacher.")] = False,
    helped: Annotated[
        bool | None,
        Option("--helped/--alone", help="Whether DRoP and the like use their teachers."),
    ] = None,
    seconds: Annotated[float, Option(help="The longest a GIF may last.")] = 20,
    generation: Generation = None,
    transfer: Annotated[
        str | None, Option(metavar="NAME", help="Show this transfer test, not the final one.")
    ] = None,
    map: Annotated[
        str | None, Option(metavar="THING", help="Overlay the policy map for wolf, bush or a food.")
    ] = None,
) -> None:
    """Watch trained agents side by side."""
    api.watch(
        folder,
        condition or (),
        save,
        seed,
        _cell(cell),
        game,
        outcome,
        expert,
        helped,
        seconds,
        generation,
        transfer,
        map,
    )


@app.command()
def play(
    world: Annotated[
        str, Argument(help="bushes, cartpole, platformer, or a study whose world to use.")
    ],
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Add each finished game to this file.")
    ] = None,
    sets: Sets = None,
    games: Annotated[int | None, Option(min=1, help="Stop after this many.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Deal the same games each time.")] = None,
    speed: Annotated[
        float, Option(min=0.05, max=10, help="Slow a real-time world with, say, 0.3.")
    ] = 1,
    test: Annotated[
        bool, Option("--test", help="Play the agents' own test games, those of --seed.")
    ] = False,
) -> None:
    """Play by keyboard."""
    played = api.play(world, record, _changes(sets), games, seed, speed, test)
    if record:
        print(
            f"{record} holds {len(played.games)} games."
            if played.games
            else "No game was finished."
        )


@app.command()
def score(
    file: Annotated[Path, Argument(help="A recording, such as `play --test --record` writes.")],
    study: Annotated[
        str | None, Argument(help="A study or results folder, for its measures and its agents.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Write a row for each game.")] = None,
) -> None:
    """Score a recording on the same measures as the agents."""
    from socialrl.storage import require_new, write

    games = api.score(file, study)
    if out is not None:
        require_new(out)
        write(out, games.assign(condition=games["condition"].map(inert)).to_csv(index=False))
    labels = [*games.loc[:, :"game"].columns[:-1].drop("seed", errors="ignore")]
    measures = games.loc[:, "score":].select_dtypes("number")
    by_player = measures.groupby([games[label] for label in labels], sort=False, dropna=False)
    _show(by_player.mean().round(2).assign(games=by_player.size()).reset_index().fillna(""))
    if study and Path(study).is_dir() and games["condition"].nunique() == 1:
        print("These are not its test games, so no agent stands beside them. See `play --test`.")


@app.command()
def record(
    folder: Folder,
    file: Annotated[Path, Argument(help="The demonstrations to write.")],
    condition: Annotated[str | None, Option(metavar="NAME")] = None,
    seed: Seed = None,
    cell: Cell = None,
    games: int = 20,
    trained: Annotated[
        int | None, Option(help="Use the weights kept after this many games.")
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="NAME", help="Record this teacher, not the learner.")
    ] = None,
    generation: Generation = None,
) -> None:
    """Record demonstrations by a trained agent."""
    api.record(folder, file, condition, seed, _cell(cell), games, trained, teacher, generation)
    print(f"{file} holds {games} games.")


@app.command("to-minari")
def to_minari(file: Path, dataset_id: str) -> None:
    """Export demonstrations as a local Minari dataset."""
    from socialrl.teachers import Demonstrations, minari_exchange

    minari_exchange.export_dataset(Demonstrations.load(file), dataset_id)


@app.command("from-minari")
def from_minari(dataset_id: str, file: Path) -> None:
    """Import a local Minari dataset as demonstrations."""
    from socialrl.storage import require_new
    from socialrl.teachers import minari_exchange

    require_new(file)
    minari_exchange.import_dataset(dataset_id).save_new(file)


def main(arguments: list[str] | None = None) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(arguments, prog_name="socialrl")
    except (BadInput, Unfinished, OSError) as error:
        print(f"socialrl: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except SystemExit as stop:
        if stop.code != 130:  # How typer reports Ctrl-C.
            raise
        print(
            "\nsocialrl: interrupted. The same command goes on from where it stopped.",
            file=sys.stderr,
        )
        sys.exit(1)
