"""What the analysis scripts share: opening a study, and Markdown tables."""

import sys

import pandas as pd

import socialrl
from socialrl.stats.verdicts import Finding, all_of
from socialrl.study.results import Results


def opened(position: int = 1) -> Results:
    """The results folder named on the command line."""
    if len(sys.argv) <= position:
        sys.exit(f"Usage: python {sys.argv[0]} RESULTS_FOLDER")
    results = socialrl.load(sys.argv[position])
    if not results.complete:
        sys.exit(f"{results.folder} is unfinished. Verdicts need every seed.")
    return results


def show(table: pd.DataFrame) -> None:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.fillna("").astype(str).to_numpy()]
    print("".join(f"| {' | '.join(row)} |\n" for row in rows))


def plain(claims: list[tuple[str, str | Finding, str]]) -> list[tuple[str, str, str]]:
    """Each claim with its verdict as a word, and the script's own evidence."""
    return [(claim, all_of([verdict]), evidence) for claim, verdict, evidence in claims]


def show_claims(claims: list[tuple[str, str | Finding, str]]) -> None:
    show(pd.DataFrame(plain(claims), columns=["claim", "verdict", "evidence"]))
