"""A person as the player, or as the demonstrator who answers a learner's requests."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice
from socialrl.errors import BadInput
from socialrl.storage import digest, sole_writer
from socialrl.teachers import Demonstrations, Stage, Teacher, TeacherSettings
from socialrl.teachers.demonstrations import NO_SEED, Game
from socialrl.training.placement import final_game_seed
from socialrl.viewer.keyboard import Keyboard
from socialrl.worlds import PLAYING, WorldSettings

PERSON = "a person, by keyboard"


def _so_far(path: Path | None, world: WorldSettings) -> Demonstrations:
    """What a file already holds, which new games are added to."""
    if path is None or not path.exists():
        return Demonstrations.of(world, PERSON, [])
    recorded = Demonstrations.load(path)
    # Parsing fills in any setting that has been added since the file was begun.
    is_same = recorded.world["kind"] == world.kind and world.parse(recorded.world, "world") == world
    if not is_same or recorded.demonstrator != PERSON:
        raise BadInput(
            f"{path} holds games of another world or another player. Record to a new file."
        )
    return recorded


def _add(game: Game, path: Path, world: WorldSettings) -> Demonstrations:
    """Add to what the file holds now, since another window may be recording to it too."""
    with sole_writer(path):
        try:
            recorded = _so_far(path, world)
        except BadInput as error:
            spare = path.with_name(f"{path.stem}-{game.seed}{path.suffix}")
            Demonstrations.of(world, PERSON, [game]).save(spare)
            raise BadInput(f"{error} The game that you just played is in {spare}.") from None
        recorded.games.append(game)
        recorded.save(path)
    return recorded


def _play_game(keyboard: Keyboard, world: Any, seed: int, number: int) -> tuple[Game, int]:
    """One game, and its outcome."""
    spaces, outcome = keyboard.painter.settings.spaces(), PLAYING
    seen, actions, rewards = [spaces.blank()], list[int](), list[float]()
    world.reset(seed)
    world.observe(seen[0])
    keyboard.look(world)
    keyboard.heading = f"game {number}"
    if not keyboard.painter.turn_based:
        keyboard.wait("Ready?")
    while outcome == PLAYING:
        keyboard.heading = f"game {number}   ·   turn {len(actions)}   ·   reward {sum(rewards):g}"
        actions.append(keyboard.action())
        reward, outcome, terminal = world.step(actions[-1])
        rewards.append(reward)
        seen.append(spaces.blank())
        world.observe(seen[-1])
        keyboard.look(world, actions[-1], outcome)
    return Game(seed, np.array(seen), np.array(actions), np.array(rewards), terminal), outcome


def play(
    settings: WorldSettings,
    path: Path | None,
    games: int | None,
    seed: int | None,
    speed: float,
    test: bool = False,
) -> Demonstrations:
    """Play until the window closes or `games` are done. Each game is saved as it ends.

    With `test`, the games are those of `seed`'s final test, in order.
    """
    recorded, outcomes = _so_far(path, settings), settings.spaces().outcomes
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise BadInput(f"Cannot write to {path.parent}.")
    keyboard = Keyboard(settings, speed)
    world = keyboard.painter.build()
    seeds = np.random.default_rng(None if seed is None else [seed, len(recorded.games)])
    # Ctrl-C reaches only the main thread, so a save that has begun on another one is finished.
    with ThreadPoolExecutor(1) as saver, closing(keyboard.window), suppress(KeyboardInterrupt):
        for _ in count() if games is None else range(games):
            number = len(recorded.games) + 1
            dealt = final_game_seed(seed or 0, number - 1) if test else int(seeds.integers(2**63))
            game, outcome = _play_game(keyboard, world, dealt, number)
            if path is None:
                recorded.games.append(game)
            else:
                recorded = saver.submit(_add, game, path, settings).result()
            keyboard.wait(f"{outcomes[outcome - 1].capitalize()} after {len(game.actions)} turns.")
    return recorded if path is None else _so_far(path, settings)


class Person(Teacher):
    """Takes the keys when asked. Every action is on the disk before it is played."""

    def __init__(self, stage: Stage, speed: float) -> None:
        self.stage, self.speed = stage, speed
        self.turns_idle = 2

    @cached_property
    def path(self) -> Path:
        """A file holds games of one world, so a phase that changes it gets another."""
        world = self.stage.world_settings.dump()
        first = self.stage.folder / "requested" / f"{self.stage.run_id}.safetensors"
        if first.exists() and Demonstrations.load(first).world != world:
            return first.with_stem(f"{first.stem}-{digest(str(world).encode())}")
        return first

    @cached_property
    def recorded(self) -> Demonstrations:
        return _so_far(self.path, self.stage.world_settings)

    @cached_property
    def keyboard(self) -> Keyboard:
        """Opened at the first request, so that a finished run can be replayed with no display."""
        return Keyboard(self.stage.world_settings, self.speed)

    def begin(self, seed: int, dice: Dice) -> int:
        self.turns_idle = 2
        return seed

    def watch(self, seen: np.ndarray) -> None:
        self.turns_idle += 1

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        keyboard, games = self.keyboard, self.recorded.games
        keyboard.look(self.stage.world)
        if self.turns_idle > 1:
            keyboard.heading = (
                "Paused: the learner's demonstrations are less use around here than usual"
            )
            keyboard.wait("Please take over.")
            games.append(Game(NO_SEED, seen[None], np.zeros(0, np.int64), np.zeros(0), False))
        self.turns_idle = 0
        keyboard.heading = f"You are demonstrating: action {len(games[-1].actions) + 1}"
        action, so_far = keyboard.action(), games[-1]
        # What follows the last action is not seen from here, so its observation is repeated.
        games[-1] = so_far._replace(
            seen=np.vstack([so_far.seen[:-1], seen, seen]),
            actions=np.append(so_far.actions, action),
            rewards=np.append(so_far.rewards, 0),
        )
        self.recorded.save(self.path)
        return action, 1.0


class PersonSettings(TeacherSettings):
    """You, at the keyboard, as the `demonstrator` of a `requests` rule."""

    kind: str = "person"
    speed: float = Field(0.5, gt=0, le=10)
    """How fast a real-time world runs while you play."""

    plays_tests = False

    def build(self, stage: Stage) -> Person:
        return Person(stage, self.speed)

    def describe(self) -> str:
        return "a person"
