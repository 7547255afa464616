"""A results folder stands alone, wherever in the study its layout files were named."""

import pytest
import tomli_w

import socialrl
from socialrl.study.plan import plan

STUDY = {"seeds": 1, "games": 20, "test": {"games": 5, "final_games": 5}, "world": {"wolves": 0}}
LAYOUTS = {"short.txt": "F..B\n.#..", "long.txt": "F...B\n.#..."}


@pytest.mark.parametrize(
    "naming",
    [
        {"sweep": {"world.layout_file": list(LAYOUTS)}},
        {"conditions": {name[:-4]: {"world": {"layout_file": name}} for name in LAYOUTS}},
    ],
)
def test_a_stored_study_needs_none_of_its_layout_files(naming, tmp_path, no_report):
    for name, text in LAYOUTS.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "rooms.toml").write_text(tomli_w.dumps(STUDY | naming))
    results = socialrl.run(tmp_path / "rooms.toml", out=tmp_path / "out", workers=1)
    for name in LAYOUTS:
        (tmp_path / name).unlink()
    stored = plan(results.folder / "study.toml")
    assert [arm.settings.phases[0].world.layout for arm in stored.arms] == list(LAYOUTS.values())
    assert socialrl.run(results.folder / "study.toml", out=results.folder).runs.equals(results.runs)
