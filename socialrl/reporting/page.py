"""report.html: one page that needs no network and no other file."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from socialrl.reporting import (
    apa,
    factorial,
    figures,
    latex,
    methods,
    plates,
    prose,
    tables,
    worst_case,
)
from socialrl.reporting.cells import Cell, cells_of, outcome_in
from socialrl.stats.wording import readable
from socialrl.storage import load_notes, write
from socialrl.study.folder import failure, whole_state
from socialrl.study.published import CLIP, PAGE
from socialrl.study.results import Results
from socialrl.training.run import RESULT

MAX_CELLS = 50  # Sweep cells described on the page; the CSV files have them all.


def _render(template: str, results: Results, cells: list[Cell], **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("socialrl.reporting", ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"apa": apa.sentence, "apa_heading": apa.heading}
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    folder, manifest, outcome = results.folder, results.manifest, outcome_in(cells)
    states = [(entry, whole_state(folder, entry)) for entry in manifest.entries]
    failed = [
        entry.labels | {"failure": failure(folder / entry.path)}
        for entry, state in states
        if state == "failed"
    ]
    return environment.get_template(template).render(
        manifest=manifest,
        cells=cells[:MAX_CELLS],
        cell_count=len(cells),
        max_panels=figures.MAX_PANELS,
        run_count=len(states),
        finished=int((results.runs["status"] == "finished").sum()),
        tested=sum(state == "finished" for _, state in states),
        failed=pd.DataFrame(failed),
        notes=list(dict.fromkeys(note for arm in manifest.arms for note in arm.notes)),
        claims=results.claims,
        anova=results.anova,
        outcome=outcome,
        effects=factorial.headline(results.anova, manifest, outcome),
        ratios=worst_case.ratios(cells) if cells else pd.DataFrame(),
        worst_case=worst_case,
        prose=prose,
        tables=tables,
        **more,
    )


def summary(results: Results) -> str:
    """The top of the report, for a notebook."""
    return _render("summary.html.jinja", results, cells_of(results))


def write_page(results: Results) -> Path:
    folder, manifest, cells = results.folder, results.manifest, cells_of(results)
    notes = (load_notes(folder / entry.path / RESULT) for entry in manifest.entries)
    versions = sorted({each["version"] for each in notes if each})
    study = folder / "study.toml"
    page = _render(
        "report.html.jinja",
        results,
        cells,
        plates=plates.save(figures.Catalogue(cells, results.design, folder), folder)
        if cells
        else [],
        clip=(folder / CLIP).read_bytes() if (folder / CLIP).exists() else None,
        study=study.read_text("utf-8") if study.exists() else "",
        method=methods.methods(manifest, versions, results.anova).split("\n") if cells else [],
        test_name=methods.TEST_NAMES[manifest.statistics.test],
        design=results.design,
        factorial=factorial,
        latex=latex.latex,
        readable=readable,
    )
    write(folder / PAGE, page)
    return folder / PAGE
