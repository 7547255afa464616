"""Layouts as people write them, and the new worlds as the rest of the toolkit meets them."""

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from socialrl.drawing import Moment, painter_for
from socialrl.errors import BadInput
from socialrl.training.parsing import parse
from socialrl.worlds.bushes import BushSettings

CLEAN = "F.#b\n..#b\nW..."


def world_of(table, folder):
    return parse({"games": 1, "world": table}, folder).phases[0].world


@given(
    gap=st.sampled_from(["", " ", "\t"]),
    indents=st.lists(st.sampled_from(["", "  ", "\t"]), min_size=3, max_size=3),
    end=st.sampled_from(["\n", "\r\n", "\r", "  \n"]),
    lead=st.sampled_from(["", "\n", "\ufeff", "\ufeff \r\n"]),
)
def test_a_layout_reads_alike_however_it_was_typed(gap, indents, end, lead):
    rows = [at + gap.join(row) + end for at, row in zip(indents, CLEAN.split(), strict=True)]
    settings = BushSettings(layout=lead + "".join(rows))
    assert (settings.layout, settings.shape) == (CLEAN, (4, 3))
    assert settings.wall_cells() == [(2, 0), (2, 1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_into_settings_that_stand_alone(encoding, tmp_path):
    (tmp_path / "map.txt").write_text(CLEAN, encoding, newline="\r\n")
    settings = world_of({"layout_file": "map.txt"}, tmp_path)
    assert settings.dump() == BushSettings(layout=CLEAN).dump()


def test_of_a_layout_and_a_file_the_later_wins(tmp_path):
    (tmp_path / "map.txt").write_text(CLEAN)
    assert world_of({"layout": "F....", "layout_file": "map.txt"}, tmp_path).layout == CLEAN
    assert world_of({"layout_file": "map.txt", "layout": "F...."}, tmp_path).layout == "F...."


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"layout": "F..\n..x"}, "row 2, column 3: unknown letter 'x'"),
        ({"layout": "F.\n...\n..."}, "row 1, column 3: this row has 2 cells"),
        ({"layout": "F..\n\n..."}, "row 2, column 1: this row has 0 cells"),
        ({"layout": "F...\n.F.."}, "row 2, column 2: a second forager"),
        ({"layout": "####\n#F #"}, "row 2, column 3: found a space"),
        ({"layout": "F...\n..b."}, "row 2, column 3: no room for bushes = 2"),
        ({"layout": "F#"}, "layout: no room for wolves = 1"),
        ({"layout": "FB.B.", "bushes": 1}, "row 1, column 4: B is drawn 2 times"),
        ({"layout": "...#..."}, "row 1, column 5: walls part this cell"),
        ({"layout": "FB...", "foods": {"berry": {}}}, "column 2: 'B' could be bush or berry"),
        ({"layout_file": "bad.txt"}, r"bad\.txt, row 1, column 2: unknown letter"),
        ({"layout_file": "lost.txt"}, "world.layout_file: cannot read"),
        ({"foods": {"plum": {"bit": 1}}}, "world.foods.plum.bit: .* Did you mean 'bite'"),
        ({"foods": {"bush": {}}}, "the familiar kind"),
        ({"foods": {"plum": {"count": 99}}}, "no room .* foods.plum.count = 99"),
    ],
)
def test_a_mistake_is_pointed_at(table, message, tmp_path):
    (tmp_path / "bad.txt").write_bytes(b"F\xe9..")
    with pytest.raises(BadInput, match=message):
        world_of(table, tmp_path)


def test_things_start_in_all_the_cells_that_are_offered_and_no_others():
    settings = BushSettings(
        layout="ff.?#.\nBbb?#.", bushes=2, foods={"plum": {}}, wolves=1, wolf_chance=1
    )
    world, starts = settings.build(), [set() for _ in range(5)]
    for seed in range(60):
        world.reset(seed)
        for cells, thing in zip(starts, (world.forager, *world.bushes, *world.wolves), strict=True):
            cells.add((thing.x, thing.y))
    assert starts == [{(0, 0), (1, 0)}, {(0, 1)}, {(1, 1), (2, 1)}, {(3, 0), (3, 1)}, {(2, 0)}]


def test_capitals_give_the_count_unless_it_is_set():
    drawn = BushSettings(layout="FBBBPP.", foods={"plum": {}})
    assert (drawn.bushes, drawn.foods["plum"].count) == (3, 2)
    lacking = BushSettings(layout="FBBBPP.", foods={"plum": {"count": 0}})
    assert len(lacking.build().bushes) == 3


def test_the_default_world_stores_no_new_setting():
    assert not {"foods", "layout", "wall_slots", "bush_regrowth"} & set(BushSettings().dump())


@pytest.mark.parametrize("observation", ["inputs", "features"])
def test_gymnasium_takes_foods_and_layouts(observation):
    env = gymnasium.make(
        "socialrl/Bushes-v0",
        layout="FN#b\n..#b\nW...",
        foods={"nut": {"tries": 2}},
        turns=2,
        observation=observation,
    ).unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    assert [env.step(4)[1] for _ in range(2)] == [0, 1 + 50]
    assert (env.measures()["bites:nut"], env.facts()["food dx"]) == (1, 1)


def test_walls_are_drawn_in_their_cells_and_hidden_from_a_player_until_in_sight():
    pictures = []
    for layout in ("F.....\n......", "F....#\n......"):
        painter = painter_for(BushSettings(layout=layout, bushes=0, wolves=0, sight=2))
        (world := painter.build()).reset(0)
        state = painter.capture(world)
        for painter.hides_unseen in (False, True):
            painter.paint(surface := pygame.Surface((240, 120)), Moment(state, state, 1, -1, 0))
            pictures.append(pygame.surfarray.array3d(surface))
    assert (pictures[1] == pictures[3]).all()
    x, y = np.nonzero((pictures[0] != pictures[2]).any(-1))
    changed = pygame.Rect(x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)
    assert changed == painter.cell_rect(surface, 5, 0) == pygame.Rect(200, 20, 40, 40)
