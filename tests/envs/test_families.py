"""Minigrid and POPGym, as they come."""

import pytest
from PIL import Image

import socialrl
from socialrl.envs.external import GymnasiumSettings
from socialrl.worlds.encoding import Encoder

EMPTY = "minigrid:MiniGrid-Empty-5x5-v0"


def test_minigrid_is_small_and_says_what_is_left_out():
    empty = GymnasiumSettings(id=EMPTY)
    assert Encoder.new(empty.spaces()).inputs == 4 + 49 * (11 + 6 + 3)
    assert empty.spaces().max_turns == 100
    assert empty.notes() == [
        "The text in 'observation mission' is left out of what the learner sees."
    ]
    assert "That text changes" in GymnasiumSettings(id="MiniGrid-Fetch-5x5-N2-v0").notes()[1]
    # Up to four errands, through four rooms of five by five.
    assert GymnasiumSettings(id="BabyAI-GoToSeqS5R2-v0").spaces().max_turns == 4 * 4 * 25


def test_a_table_learns_minigrid_and_it_can_be_watched(run, tmp_path):
    results = run(EMPTY, 80, 3, {"options": {"render_mode": "human"}})
    assert results.final["score"].min() > 0.9
    socialrl.watch(results.folder, save=tmp_path / "grid.png")
    colours = Image.open(tmp_path / "grid.png").convert("RGB").getcolors(10**6)
    assert any(count > 500 and green > 200 > red + blue for count, (red, green, blue) in colours)


@pytest.mark.parametrize("name", ["MineSweeperEasy", "PositionOnlyCartPoleEasy"])
def test_popgym_runs_and_can_be_watched(name, run, tmp_path):
    results = run(f"popgym:popgym-{name}-v0", 2, 2)
    assert GymnasiumSettings(id=f"popgym-{name}-v0").notes() == []
    socialrl.watch(results.folder, save=tmp_path / "game.png")
    assert (tmp_path / "game.png").stat().st_size > 5000
