"""Building a run's parts from its settings, and putting saved weights back into them."""

from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from socialrl.compiled import Dice
from socialrl.compiled.dice import key_for
from socialrl.compiled.state import export_state, import_state
from socialrl.errors import BadInput
from socialrl.learners import GameLog
from socialrl.reliance.share import fixed_share
from socialrl.storage import load_arrays
from socialrl.teachers import Demonstrations, Member, Stage, TeacherSettings
from socialrl.teachers.base import panel_of
from socialrl.training.loop import Cast, Session, last_game, play
from socialrl.training.settings import RunSettings
from socialrl.worlds import WorldSettings

CURVE_COLUMNS = ("condition", "seed", "games", "score", "training_score", "reliance")


class Purpose(IntEnum):
    """The separate random streams of a run."""

    WEIGHTS, TRAINING, TEST, FINAL, DEMONSTRATIONS, FITTING = range(6)


def snapshot_games(settings: RunSettings) -> list[int]:
    points = range(1, settings.snapshots + 1)
    return sorted({-(-settings.games * point // settings.snapshots) for point in points})


def snapshot_file(run: Path, what: str, games: int) -> Path:
    return run / f"{what}-{games}.safetensors"


class Assembly:
    """One run's world, learner, teachers and rule. Teachers are built when first needed."""

    def __init__(self, settings: RunSettings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.spaces = settings.world.spaces()
        self.world = settings.world.build()
        key = self.key(Purpose.WEIGHTS)
        self.learner = settings.learner.build(self.spaces, folder, key, settings.games)
        self.stage = Stage(
            settings.world,
            self.world,
            self.spaces,
            settings.learner,
            settings.games,
            self.key(Purpose.FITTING),
            folder,
            settings.id,
            self._trained_policy,
            cache(self._demonstrate),
        )
        self.rule = settings.reliance.build(self.stage, len(settings.cast))

    def key(self, purpose: Purpose, *more: int) -> int:
        return key_for(self.settings.seed, self.settings.is_expert, purpose, *more)

    def tests(self, key: int, games: range, player: int, trained: int) -> Session:
        explore = self.settings.test.explore
        return Session(
            key=key,
            first=games.start,
            last=games.stop,
            player=player,
            trained=trained,
            explore=explore,
        )

    @cached_property
    def first_members(self) -> list[Member]:
        return [self._member(name) for name in self.settings.cast]

    @cached_property
    def members(self) -> list[Member]:
        return self.settings.reliance.refit(self.rule, self.first_members, self.stage)

    def refit(self) -> None:
        vars(self).pop("members", None)

    def cast(self, test: bool = False) -> Cast:
        world = self.settings.test_world if test else self.settings.world
        return self._cast(world, self.members, self.rule, None if test else self.world)

    def cast_of(self, world: WorldSettings, members: list[Member]) -> Cast:
        """The learner and these teachers, with no rule: the session names the player."""
        return self._cast(world, members, fixed_share(), None)

    def _cast(self, world: WorldSettings, members: list[Member], rule: Any, built: Any) -> Cast:
        log = GameLog.new(world.spaces(), len(members))
        panel = panel_of(members, self.spaces)
        return Cast(
            world.build() if built is None else built, self.learner, panel, rule, log, Dice.new()
        )

    def load(self, games: int, with_rule: bool = False) -> None:
        """Go back to one of the run's snapshots."""
        run = self.folder / self.settings.path
        self.learner.policy.from_arrays(load_arrays(snapshot_file(run, "weights", games))[0])
        if with_rule and self.settings.cast:
            import_state(
                self.rule, "reliance", load_arrays(snapshot_file(run, "reliance", games))[0]
            )
            self.refit()

    def record(
        self, members: list[Member], key: int, games: int, turns: float, by: str
    ) -> Demonstrations:
        """Games in the training world by the one teacher given, or else by the learner."""
        cast, recorded = self.cast_of(self.settings.world, members), []
        for number in range(games):
            played = play(cast, self.tests(key, range(number, number + 1), len(members), 0))
            recorded.append(last_game(cast.log, played.results[0]))
            if (turns := turns - len(recorded[-1].actions)) <= 0:
                break
        return Demonstrations.of(self.settings.world, by, recorded)

    def _member(self, name: str) -> Member:
        teacher = self.settings.teachers[name]
        return Member(name, teacher, teacher.build(self.stage))

    def _demonstrate(self, name: str, games: int, turns: int) -> Demonstrations:
        return self.record(
            [self._member(name)], self.key(Purpose.DEMONSTRATIONS), games, turns, name
        )

    def _trained_policy(self, teacher: TeacherSettings) -> Any:
        experts, teachers = self.settings.experts, self.settings.teachers
        expert = next(experts[name] for name in experts if teachers[name] is teacher)
        policy = expert.learner.policy(self.spaces, self.folder)
        weights = snapshot_file(self.folder / expert.path, "weights", expert.games)
        policy.from_arrays(load_arrays(weights)[0])
        return policy


def try_users_parts(settings: RunSettings, folder: Path) -> None:
    """Refuse, before any training, a user's world or rule that would spoil the results."""
    if ":" in settings.world.kind:
        spaces = settings.world.spaces()
        if taken := set(spaces.outcomes) & set(CURVE_COLUMNS):
            raise BadInput(f"world: curves.csv has a column {taken.pop()!r}. Rename that outcome.")
        if (setup := settings.world.build().reset(0)) not in range(len(spaces.setups) or 1):
            raise BadInput(
                f"world: reset returned {setup!r}. It should return 0, or the index of one of "
                "the `setups` in its Spaces."
            )
    if ":" in settings.reliance.kind:
        export_state(Assembly(settings, folder).rule, "reliance")
