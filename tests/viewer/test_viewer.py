import os
import sys

import numpy as np
import pygame
import pytest
from PIL import Image
from support import CARTPOLE, TINY, assemble, cli, first_phase, run, training

import socialrl
from socialrl.drawing import base
from socialrl.drawing.window import Window
from socialrl.errors import BadInput
from socialrl.study.execution import prepare
from socialrl.study.plan import plan
from socialrl.study.runner import Runner
from socialrl.teachers import Demonstrations
from socialrl.viewer import panels

SCREENS = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY")
HEADLESS = {key: value for key, value in os.environ.items() if key not in SCREENS}


@pytest.fixture
def drive(monkeypatch):
    """Post one event after each frame, then quit. Gives each frame's text and pixels."""

    def start(*script):
        frames, texts, events, rendered = [], [], iter(script), base._rendered

        def show(window, frames_per_second=60):
            frames.append((texts.copy(), pygame.surfarray.array3d(window.surface)))
            texts.clear()
            event = next(events, pygame.Event(pygame.QUIT))
            if callable(event):
                event()
            elif event is not None:
                pygame.event.post(
                    pygame.Event(pygame.KEYDOWN, key=event) if isinstance(event, int) else event
                )
            return 0.05

        monkeypatch.setattr(
            base, "_rendered", lambda text, *rest: texts.append(text) or rendered(text, *rest)
        )
        monkeypatch.setattr(Window, "show", show)
        return frames

    return start


def says(frame, text):
    return any(text in line for line in frame[0])


def test_keys_pause_step_and_move_between_games_and_snapshots(tiny, drive):
    keys = [
        pygame.K_SPACE,
        pygame.K_r,
        pygame.K_RIGHT,
        pygame.K_RIGHT,
        pygame.K_LEFT,
        None,
        pygame.K_n,
        pygame.K_p,
        pygame.K_LEFTBRACKET,
        pygame.K_UP,
        pygame.K_SPACE,
        *[None] * 6,
    ]
    frames = drive(*keys)
    socialrl.watch(tiny.folder, expert=True)
    start, one, two, back, still, other, again, earlier = frames[2:10]
    assert {"alone", "half", "expert", "paused"} <= set(start[0]) and says(start, "space pause")
    assert [frame[0].count(f"turn {turn}") for frame, turn in ((start, 0), (one, 1), (two, 2))] == [
        3,
        3,
        3,
    ]
    assert (
        start[0].count("energy 15") == 3 and says(start, "300 games") and says(earlier, "150 games")
    )
    assert (back[1] == one[1]).all() and (still[1] == one[1]).all() and (again[1] == start[1]).all()
    assert says(other, "game 1") and (other[1] != start[1]).any() and (two[1] != one[1]).any()
    assert says(frames[-1], "speed 2x") and says(frames[-1], "turn 2")
    assert f"{tiny.stored('alone', 0, None).replay(0).q[0, 0]:.3g}" in start[0]


def test_the_forager_is_drawn_where_it_stands_and_the_unseen_is_in_shade(tiny):
    from socialrl.viewer.playback import Playback

    film, surface = Playback(tiny.folder).films[0], pygame.Surface((500, 500))
    film.painter.paint(surface, moment := film.moment(0))
    pixels, place = pygame.surfarray.array3d(surface), moment.before.place
    coat = np.argwhere((pixels == pygame.Color("#2f6fde")[:3]).all(2))
    assert (coat.mean(0) // 50 == place).all()
    lit = np.median(pixels[..., 1].reshape(10, 50, 10, 50), axis=(1, 3)) > 170
    near = np.abs(np.indices((10, 10)).T - place).max(2).T <= 4
    assert not lit[~near].any() and lit[near].mean() > 0.85


def test_games_are_found_by_outcome_and_the_ending_is_shown(tiny, drive):
    row = tiny.final.query("condition == 'half' and seed == 1 and outcome == 'eaten'").iloc[0]
    frames = drive(*[pygame.K_RIGHT] * 50, pygame.K_o)
    socialrl.watch(tiny.folder, "half", seed=1, outcome="eaten")
    assert says(frames[50], f"game {row.game} ") and f"eaten · score {row.score}" in frames[50][0]
    assert says(frames[51], "ended as: starved")
    with pytest.raises(BadInput, match="Did you mean 'starved'"):
        socialrl.watch(tiny.folder, outcome="starve")


def test_panels_fit_any_window(tiny, drive):
    sizes = [(1000, 300), (300, 700), (120, 90)]
    frames = drive(*[lambda size=size: pygame.display.set_mode(size) for size in sizes])
    socialrl.watch(tiny.folder)
    assert [frame[1].shape[:2] for frame in frames[1:]] == sizes
    for _, pixels in frames[1:3]:
        card = (pixels == pygame.Color(panels.CARD)[:3]).all(2)
        assert card.any() and not (card[0].any() or card[-1].any() or card[:, -1].any())


def test_every_row_of_the_final_test_replays_to_its_score(tiny):
    for (condition, seed), rows in tiny.final.groupby(["condition", "seed"]):
        run = tiny.stored(condition, seed, None)
        assert [run.replay(game).score for game in rows["game"]] == rows["score"].tolist()


def test_under_drop_the_chooser_and_both_confidences_are_shown(tmp_path, drive, no_report):
    teachers = {
        "shown": {"kind": "random"},
        "prior": {"kind": "prior", "demonstrator": "shown", "model": "tree"},
    }
    results = socialrl.run(
        CARTPOLE | {"seeds": 1, "teachers": teachers, "reliance": {"kind": "drop"}},
        tmp_path,
        quiet=True,
    )
    played = results.stored(None, None, None).replay(0, helped=True)
    frames = drive(pygame.K_h)
    socialrl.watch(tmp_path)
    assert {f"CQ {played.trust[0, 0]:.3g}  learner", f"CP {played.trust[0, 1]:.3g}  prior"} <= set(
        frames[0][0]
    )
    assert f"{('learner', 'prior')[played.sources[0]]} chose" in frames[0][0] and not says(
        frames[1], "CP"
    )


def test_saving_needs_no_display(tiny, tmp_path):
    assert cli("watch", tiny.folder, "--save", tmp_path / "a.gif", env=HEADLESS).returncode == 0
    socialrl.watch(tiny.folder, "half", save=tmp_path / "a.png")
    with Image.open(tmp_path / "a.gif") as clip, Image.open(tmp_path / "a.png") as strip:
        assert clip.n_frames > 10 and strip.width > 2 * strip.height


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_window_with_no_display_points_to_save(tiny):
    done = cli("watch", tiny.folder, env=HEADLESS, timeout=120)
    assert done.returncode == 2 and "--save" in done.stderr


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("ending", [pygame.Event(pygame.QUIT), interrupt])
def test_play_keeps_every_finished_game_and_the_file_teaches(tmp_path, drive, ending):
    world, path = {"turns": 3, "wolves": 0}, tmp_path / "mine"
    for total in (1, 2):
        drive(
            pygame.K_UP,
            pygame.K_x,
            pygame.K_SPACE,
            pygame.K_LEFT,
            pygame.K_RETURN,
            pygame.K_DOWN,
            ending,
        )
        socialrl.play("bushes", path, world)
        assert [game.actions.tolist() for game in Demonstrations.load(path).games] == [
            [0, 4, 2]
        ] * total
    for teacher in ({"kind": "recorded"}, {"kind": "prior", "model": "gaussian"}):
        table = {
            "world": world,
            "teachers": {"me": teacher | {"file": str(path)}},
            "reliance": {"share": 1},
        }
        prepare(Runner(plan(table), out := tmp_path / teacher["kind"], 1, "local", True))
        assembly = assemble(table, out)
        member, dice = assembly.members(first_phase(assembly))[0], training(assembly).dice
        member.teacher.begin(0, dice)
        assert member.teacher.advise(Demonstrations.load(path).games[0].seen[0], dice)[0] == 0
    with pytest.raises(BadInput, match="another world"):
        socialrl.play("cartpole", path)


def test_games_that_another_window_records_meanwhile_are_kept(tmp_path, drive):
    world, path, other = {"turns": 1, "wolves": 0}, tmp_path / "mine", tmp_path / "other"
    drive(*[pygame.K_LEFT, pygame.K_RETURN] * 3)
    socialrl.play("bushes", other, world, games=3)
    drive(lambda: other.rename(path), pygame.K_DOWN)
    returned = socialrl.play("bushes", path, world)
    for recorded in (returned, Demonstrations.load(path)):
        assert recorded.examples().actions.tolist() == [2, 2, 2, 1]

    drive(lambda: path.rename(other), pygame.K_UP)
    with pytest.raises(BadInput, match="you just played is in"):
        socialrl.play("bushes", other, world | {"size": 5})
    (spare,) = tmp_path.glob("other-*")
    assert [len(Demonstrations.load(file).games) for file in (other, spare)] == [4, 1]


def test_a_person_plays_the_agents_test_games_and_is_scored_beside_them(tiny, tmp_path, drive):
    keys = {
        "up": pygame.K_UP,
        "down": pygame.K_DOWN,
        "left": pygame.K_LEFT,
        "right": pygame.K_RIGHT,
    }
    turns = tiny.turns("half", 1, games=2)
    for _, game in turns.groupby("game"):  # In two sittings, copying that agent.
        frames = drive(
            *[keys.get(action, pygame.K_SPACE) for action in game["action"]], pygame.K_RETURN
        )
        socialrl.play(str(tiny.folder), tmp_path / "me", games=1, seed=1, test=True)
        assert "energy 15" in frames[0][0]
    table = socialrl.score(tmp_path / "me", tiny.folder).set_index("condition")
    assert table.index.unique().tolist() == ["alone", "half", "a person, by keyboard"]
    mine, its = (table.loc[name, "game":].round(6) for name in ("a person, by keyboard", "half"))
    assert mine.astype(str).values.tolist() == its.astype(mine.dtypes).astype(str).values.tolist()
    assert "a person, by keyboard" in cli("score", tmp_path / "me", tiny.folder).stdout


def test_the_teachers_advice_and_the_policy_map_are_shown(tiny, drive):
    frames = drive(pygame.K_SPACE, pygame.K_r, pygame.K_m, pygame.K_m, pygame.K_m)
    socialrl.watch(tiny.folder, "half")
    plain, _, mapped, again = frames[2:6]
    assert f"teacher: {tiny.turns('half', games=1)['teacher_action'][0]}" in plain[0]
    assert (mapped[1] != plain[1]).any(2).sum() > 1000 and (again[1] == plain[1]).all()
    with pytest.raises(BadInput, match="Did you mean 'wolf'"):
        socialrl.watch(tiny.folder, map="wolfs")


def test_no_policy_map_is_drawn_among_walls(tmp_path, no_report):
    walled = TINY | {"seeds": 1, "conditions": {}, "world": {"layout": "F.#.B\n.....\nB.#.W"}}
    with pytest.raises(BadInput, match="no inner walls"):
        socialrl.watch(run(walled, tmp_path).folder, map="bush")


def test_held_keys_steer_the_platformer(drive):
    drive(
        pygame.K_RETURN,
        pygame.K_RIGHT,
        pygame.K_UP,
        pygame.K_SPACE,
        pygame.Event(pygame.KEYUP, key=pygame.K_UP),
    )
    assert socialrl.play("platformer", set={"turns": 4}).games[0].actions.tolist() == [2, 5, 11, 8]


def test_a_person_is_asked_told_why_and_saved_at_once(tmp_path, drive, no_report):
    teachers = {
        "expert": {"kind": "random"},
        "prior": {"kind": "prior", "demonstrator": "expert", "model": "tree"},
        "you": {"kind": "person"},
    }
    study = TINY | {
        "seeds": 1,
        "games": 20,
        "conditions": {},
        "teachers": teachers,
        "reliance": {"kind": "requests", "demonstrator": "you", "budget": 4},
    }
    frames = drive(pygame.K_UP, pygame.K_RETURN, pygame.K_LEFT, pygame.K_SPACE)
    with pytest.raises(KeyboardInterrupt):
        socialrl.run(study, tmp_path, quiet=True)
    assert (
        says(frames[0], "Paused")
        and says(frames[1], "take over")
        and says(frames[2], "You are demonstrating")
    )
    (saved,) = (tmp_path / "requested").iterdir()
    assert Demonstrations.load(saved).examples().actions.tolist() == [2, 4]

    drive(*[pygame.K_RETURN, pygame.K_DOWN] * 10)
    assert socialrl.run(study, tmp_path, quiet=True).complete
    assert Demonstrations.load(saved).examples().actions.tolist()[:3] == [2, 4, 1]
