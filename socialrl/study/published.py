"""The tables, figures and page that are made from a folder's runs, and whether they are current.

Whatever no longer agrees with the runs is removed before anything new is written. runs.csv is the
last table to be written and report.html comes after all else, so each vouches for the rest.
"""

from pathlib import Path

from socialrl.study.folder import further_files_of, lost_runs, state, table_rows
from socialrl.study.manifest import Manifest

PAGE, CLIP = "report.html", "figures/clip.gif"
TABLES = ("runs", "final", "curves", "comparisons", "measures", "transfer", "anova", "claims")
PICTURE_SUFFIXES = ("", "-2", "-3", "-4")  # Behaviour is pictured for a sweep's first few cells.
PICTURES = ("measures", "whereabouts", "policy-maps")
FIGURES = (
    *("learning-curves", "final-scores", "score-by-share", "generations", "transfer"),
    *("outcomes", "training-scores", "reliance", "agreement", "overestimation"),
    *("interaction", "score-by-help", "against-control"),
    *(name + end for name in PICTURES for end in PICTURE_SUFFIXES),
)
FIGURE_FORMATS = ("pdf", "png", "svg")


def tables_are_current(folder: Path, manifest: Manifest) -> bool:
    def settled(status: str | None) -> str | None:
        return status if status in ("finished", "failed") else None

    tabled = [
        (row.get("run"), settled(row.get("status"))) for row in table_rows(folder / "runs.csv")
    ]
    stored = [(entry.run.id, settled(state(folder / entry.path))) for entry in manifest.entries]
    if not tabled or tabled != stored:
        return False
    written = (folder / "runs.csv").stat().st_mtime
    further = [file for entry in manifest.entries for file in further_files_of(folder, entry)]
    return not any(file.exists() and file.stat().st_mtime > written for file in further)


def is_current(folder: Path, manifest: Manifest) -> bool:
    return (folder / PAGE).exists() and tables_are_current(folder, manifest)


def remove_figures(folder: Path, kept: tuple[str, ...] = ()) -> None:
    for name in set(FIGURES) - set(kept):
        for kind in FIGURE_FORMATS:
            (folder / "figures" / f"{name}.{kind}").unlink(missing_ok=True)


def withdraw(folder: Path) -> None:
    """Remove what was published, unless the tables are all that is left of some run."""
    keeps_tables = bool(lost_runs(folder))
    for name in (PAGE, CLIP, *(() if keeps_tables else (f"{table}.csv" for table in TABLES))):
        (folder / name).unlink(missing_ok=True)
    remove_figures(folder)
