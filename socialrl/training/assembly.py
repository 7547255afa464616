"""Building a run's parts from its settings, and putting saved weights back into them."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from socialrl import plugins
from socialrl.compiled import Dice
from socialrl.compiled.dice import key_for
from socialrl.compiled.parts import complete, prepare_users_part
from socialrl.compiled.state import Unsaveable, export_state, import_state
from socialrl.errors import Damaged
from socialrl.learners import LEARNERS, GameLog, ImitationSettings, LearnerSettings, Loss
from socialrl.learners.base import Policy, Tuning
from socialrl.learners.experience import Now
from socialrl.reliance.share import fixed_share
from socialrl.storage import load_arrays
from socialrl.teachers import Demonstrations, Member, Stage, TeacherSettings
from socialrl.teachers.base import panel_of
from socialrl.training.checks import CheckedRule, CheckedTeacher, CheckedWorld, Evidence
from socialrl.training.loop import GameRange, Parts, last_game, play
from socialrl.training.placement import Placement, Purpose, Upstream, snapshot_file
from socialrl.training.settings import Phase, RunSettings, Transfer
from socialrl.worlds import Spaces, World, WorldSettings

LEAD_GAMES = 100  # On which a teacher's score is measured, for a weight that follows its lead.


def is_foreign(settings: Any) -> bool:
    """Whether a part is a user's `module:Name`."""
    return ":" in settings.kind


class Assembly:
    """One run's learner, worlds, teachers and rules. Each is built when first needed."""

    def __init__(self, settings: RunSettings, place: Placement) -> None:
        self.settings, self.place, self.spaces = settings, place, settings.spaces
        self.now, self.evidence = Now(), Evidence()
        self._worlds: list[tuple[WorldSettings, Any]] = []
        self._rules: list[tuple[Any, Any]] = []
        self._losses: list[tuple[ImitationSettings, Loss]] = []
        self._teachers: dict[str, tuple[Any, Stage]] = {}
        self._demonstrations = cache(self._demonstrate)

    def key(self, purpose: Purpose, *more: int) -> int:
        """Generations train on games of their own, and all take the same tests."""
        is_test = purpose in (Purpose.TEST, Purpose.FINAL)
        later = () if is_test or self.place.generation == 1 else (0, self.place.generation)
        return key_for(self.place.seed, self.settings.is_expert, purpose, *more, *later)

    @cached_property
    def learner(self) -> Any:
        # A yoked pupil starts from other weights than its twin, even if that is yoked in turn.
        yokes = [self.place.yokes] if self.place.yokes else []
        key = self.key(Purpose.WEIGHTS, *yokes)
        return self.settings.learner.build(self.spaces, self.place.folder, key, self.settings.games)

    def build_world(self, settings: WorldSettings, spaces: Spaces | None = None) -> Any:
        world = settings.build_for(spaces or self.spaces)
        complete(type(world), World)
        prepare_users_part(world)
        return world

    def world(self, phase: Phase) -> Any:
        """The training world. Phases with the same settings share one."""
        for settings, world in self._worlds:
            if settings == phase.world:
                return world
        self._worlds.append((phase.world, self.build_world(phase.world)))
        return self._worlds[-1][1]

    def stage(self, phase: Phase) -> Stage:
        return Stage(
            world_settings=phase.world,
            world=self.world(phase),
            spaces=self.spaces,
            learner=phase.learner,
            first_game=phase.rule_games.start,
            games=len(phase.rule_games),
            now=self.now,
            key=self.key(Purpose.FITTING),
            folder=self.place.folder,
            run_id=self.place.directory.name,
            upstream_folder=self._upstream_folder,
            trained_policy=self._trained_policy,
            demonstrate=self._demonstrations,
        )

    def fresh_stage(self, phase: Phase, world: WorldSettings) -> Stage:
        """A stage with a new world, for games that must leave no trace on training."""
        return replace(self.stage(phase), world_settings=world, world=self.build_world(world))

    def transfer_stage(self, transfer: Transfer) -> Stage:
        return replace(
            self.stage(self.settings.phases[-1]),
            world_settings=transfer.world,
            world=self.build_world(transfer.world, transfer.spaces),
            spaces=transfer.spaces,
            trained_policy=partial(self._trained_policy, spaces=transfer.spaces),
        )

    def rule(self, phase: Phase) -> Any:
        """A rule goes on with what it has learned for as long as the phases leave it alone."""
        recipe = phase.reliance.dump() | {"teachers": phase.sources, "span": phase.rule_games}
        for known, rule in self._rules:
            if known == recipe:
                return rule
        rule = phase.reliance.build(self.stage(phase), len(phase.sources))
        prepare_users_part(rule)
        self._rules.append((recipe, rule))
        return rule

    def teacher(self, name: str, stage: Stage) -> Member:
        """A teacher lasts through the run. One that looks into the world follows it along."""
        settings = self.settings.teachers[name]
        if name not in self._teachers:
            first = self.stage(next(p for p in self.settings.phases if name in p.teachers))
            self._teachers[name] = settings.build(first), first
            prepare_users_part(self._teachers[name][0])
        teacher, before = self._teachers[name]
        if before.world is not stage.world and _looks_into(teacher, before):
            _carry_over(teacher, moved := settings.build(stage), before)
            self._teachers[name] = moved, stage
        return Member(name, settings, self._teachers[name][0])

    def members(self, phase: Phase, stage: Stage | None = None) -> list[Member]:
        """The sources as they are now, after any refit that the rule has asked for."""
        stage = stage or self.stage(phase)
        members = [self.teacher(name, stage) for name in phase.sources]
        return phase.reliance.refit(self.rule(phase), members, stage)

    def training_parts(self, phase: Phase) -> Parts:
        stage = self.stage(phase)
        phase.reliance.retune(self.rule(phase), stage)
        parts = self.helped_parts(phase, stage)
        learner = phase.learner.retune(self.learner, self._tuning(phase))
        self.now.learner_acts = phase.reliance.learner_acts
        return parts._replace(learner=learner, log=parts.log._replace(now=self.now))

    def loss(self, imitation: ImitationSettings) -> Loss:
        for settings, loss in self._losses:
            if settings == imitation:
                return loss
        self._losses.append((imitation, loss := imitation.build()))
        prepare_users_part(loss)
        return loss

    def _tuning(self, phase: Phase) -> Tuning:
        tuning, imitation = Tuning(phase.explore_games, phase.imitation_games), phase.imitation
        if imitation is None:
            return tuning
        tuning = replace(tuning, loss=self.loss(imitation))
        if imitation.teacher is None:
            return tuning
        teacher = self.settings.teachers[imitation.teacher]
        if imitation.needs_teacher_q:
            tuning = replace(tuning, model=self._trained_policy(teacher))
        if imitation.by_lead and teacher.plays_tests:
            games = GameRange(key=self.key(Purpose.LEAD), last=LEAD_GAMES)
            shown = self.record(phase, imitation.teacher, games, math.inf, "")
            tuning = replace(tuning, teacher_score=fmean(shown.scores(self.spaces)))
        return tuning

    def judged_parts(self, phase: Phase, stage: Stage) -> Parts | None:
        """The learner, with a teacher to be asked what it would have done, without its noise."""
        if (name := self.settings.judge(phase)) is None:
            return None
        settings = self.settings.teachers[name]
        if is_foreign(settings):  # A copy, since being asked may change it.
            teacher = settings.build(stage)
            if name in self._teachers:
                original, own_stage = self._teachers[name]
                _carry_over(original, teacher, own_stage)
        else:
            teacher = self.teacher(name, stage).teacher
        return self.parts(stage, [Member(name, settings.model_copy(update={"noise": 0}), teacher)])

    def helped_parts(self, phase: Phase, stage: Stage) -> Parts:
        """The learner, with the phase's teachers and rule."""
        members, rule = self.members(phase, stage), self.rule(phase)
        if is_foreign(phase.reliance):
            deals_turns = all(member.settings.advises_anywhere for member in members)
            rule = CheckedRule(rule, stage.world, len(members), deals_turns, self.evidence)
        return self.parts(stage, members)._replace(rule=rule)

    def parts(self, stage: Stage, members: list[Member]) -> Parts:
        """The learner and these teachers, with no rule: whoever asks for games names the player."""
        world, spaces = stage.world, stage.spaces
        if is_foreign(stage.world_settings):
            world = CheckedWorld.around(world, spaces, self.evidence)
        checked = [
            member._replace(
                teacher=CheckedTeacher(member.teacher, len(spaces.actions), self.evidence)
            )
            if is_foreign(member.settings)
            else member
            for member in members
        ]
        own_limit = stage.world_settings.spaces().max_turns
        log = GameLog.new(replace(spaces, max_turns=own_limit), len(members))
        return Parts(
            world,
            self.learner,
            panel_of(checked, spaces),
            fixed_share(),
            log,
            Dice.new(),
            Dice.new(),
            len(spaces.measures),
        )

    def changing_parts(self) -> dict[str, Any]:
        """What a checkpoint holds. Our own worlds and teachers keep nothing between games."""
        parts = {"learner": self.learner}
        for number, phase in enumerate(self.settings.phases):
            named = {f"reliance {number}": self.rule(phase)}
            if is_foreign(phase.world):
                named[f"world {number}"] = self.world(phase)
            if phase.imitation and is_foreign(phase.imitation):
                named[f"loss {number}"] = self.loss(phase.imitation)
            known = [id(part) for part in parts.values()]
            parts |= {name: part for name, part in named.items() if id(part) not in known}
        for number, name in enumerate(self.settings.sources):
            if is_foreign(self.settings.teachers[name]):
                parts[f"teacher {number}"] = self._teachers[name][0]
        return parts

    def training_worlds(self) -> list[Any]:
        return [world for _, world in self._worlds]

    def load(self, games: int, with_rule: bool = False) -> None:
        """Go back to one of the run's snapshots."""
        run, phase = self.place.directory, self.settings.phase_after(games)
        self.learner.policy.from_arrays(load_arrays(snapshot_file(run, "weights", games))[0])
        if with_rule and phase.sources:
            state, _ = load_arrays(snapshot_file(run, "reliance", games))
            import_state(self.rule(phase), "reliance", state)

    def record(
        self, phase: Phase, teacher: str | None, games: GameRange, turns: float, by: str
    ) -> Demonstrations:
        """Games in the phase's world by a teacher, or else the learner, up to so many turns."""
        stage, members, recorded = self.fresh_stage(phase, phase.world), [], []
        if teacher is not None:
            settings = self.settings.teachers[teacher]
            members = [Member(teacher, settings, settings.build(stage))]
        parts = self.parts(stage, members)
        games.player = len(members)
        for number in range(games.first, games.last):
            games.first, games.last = number, number + 1
            recorded.append(last_game(parts.log, play(parts, games).results[0]))
            if (turns := turns - len(recorded[-1].actions)) <= 0:
                break
        demonstrations = Demonstrations.of(phase.world, by, recorded)
        return replace(demonstrations, features=self.spaces.names)

    def _demonstrate(self, name: str, games: int, turns: int, explore: float) -> Demonstrations:
        shown = GameRange(key=self.key(Purpose.DEMONSTRATIONS), last=games, explore=explore)
        return self.record(self.settings.phases[0], name, shown, turns, name)

    def _upstream(self, teacher: TeacherSettings) -> tuple[str, Upstream]:
        for name, upstream in self.place.upstream.items():
            if self.settings.teachers[name] is teacher:
                return name, upstream
        raise Damaged("That teacher has not been trained.")

    def _upstream_folder(self, teacher: TeacherSettings) -> Path:
        return self.place.folder / self._upstream(teacher)[1].path

    def _trained_policy(self, teacher: TeacherSettings, spaces: Spaces | None = None) -> Policy:
        (name, upstream), folder = self._upstream(teacher), self.place.folder
        if upstream.learner is None:
            learner = self.settings.experts[name].learner
        else:
            learner = plugins.choose(LearnerSettings, LEARNERS, upstream.learner, folder, "learner")
        policy = learner.policy(spaces or self.spaces, folder)
        weights = snapshot_file(folder / upstream.path, "weights", upstream.games)
        policy.from_arrays(load_arrays(weights)[0])
        return policy


def _carry_over(teacher: Any, successor: Any, stage: Stage) -> None:
    with suppress(Unsaveable):
        import_state(successor, "teacher", export_state(teacher, "teacher", [stage.world]))


def _looks_into(teacher: Any, stage: Stage) -> bool:
    held = teacher if isinstance(teacher, tuple) else getattr(teacher, "__dict__", {}).values()
    return any(member is stage or member is stage.world for member in held)
