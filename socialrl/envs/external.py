"""Any Gymnasium environment with discrete actions, as a world."""

import json
import sys
from collections.abc import Collection
from contextlib import closing, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, ClassVar, Literal, Self

import gymnasium
from gymnasium.envs.registration import load_env_creator
from pydantic import Field, model_validator

from socialrl.envs.actions import action_names, list_actions
from socialrl.envs.instance import Handling, Instance
from socialrl.envs.observations import Layout, name_of
from socialrl.envs.trial import DEFAULT_TURNS, Findings, find_limit, try_out
from socialrl.envs.world import CUT_SHORT, OUTCOMES, TRUNCATED, GymnasiumWorld
from socialrl.errors import BadInput
from socialrl.plugins.fingerprint import fingerprint, is_users
from socialrl.settings import Table
from socialrl.worlds import Spaces, WorldSettings
from socialrl.worlds.base import MAX_TURNS
from socialrl.worlds.chance import Chance
from socialrl.worlds.encoding import ExactSpaces


@dataclass(frozen=True)
class Survey:
    """All that is known of an environment before a run starts."""

    spaces: Spaces
    findings: Findings
    at_limit: int | None
    id: str
    registration: Any
    home: str
    """The module that makes it."""
    fingerprint: str


_SURVEYS: dict[str, Survey] = {}


class GymnasiumSettings(WorldSettings):
    """A registered Gymnasium environment with discrete actions. The score is the total reward."""

    kind: str = "gymnasium"
    id: str
    """Its id, such as `FrozenLake-v1`, or `package:Name-v0` to import a package first."""
    options: Table = {}
    """Keyword arguments for `gymnasium.make`."""
    turns: int | None = Field(None, ge=1, le=MAX_TURNS)
    """The time limit. Left out: the environment's own, or else 1,000."""
    find_limit: bool = True
    """Where no time limit is registered, look for the environment's own. False: use 1,000."""
    states: Literal["exact", "binned"] = "exact"
    """`exact` keeps whole numbers and a table's states apart. `binned` takes every `Box` as
    continuous, and ignores bounds beyond a million."""
    text: Literal["left out", "characters"] = "left out"
    """What becomes of a `Text` observation: nothing, or a feature for each character."""
    fresh: bool = False
    """Make the environment anew for each game, for one whose `reset` does not clear everything."""
    checked: bool = True
    """Seed the global generators for each game, and refuse games that cannot be repeated and
    observations that do not fit their space."""
    bound: float = Field(5, gt=0)
    """The range, plus or minus, assumed of a feature that declares none."""
    max_reward: float = Field(1, gt=0)
    """The largest absolute reward of a turn. Only DRoP's DCU update uses it."""

    shapes_observations = ("kind", "id")
    study_defaults: ClassVar[Table] = {
        "games": 2000,
        "test": {"every": 100, "games": 20, "final_games": 200},
    }
    expert_defaults: ClassVar[Table] = {"games": 2000}

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if self.turns and "max_episode_steps" in self.options:
            raise ValueError("turns and options.max_episode_steps are the same limit; give one")
        self.survey()
        return self

    def make(self, **more: Any) -> Any:
        """The environment itself."""
        options: Table = {"max_episode_steps": self.turns, "disable_env_checker": True}
        options |= deepcopy(self.options)
        if self._shows_frames():
            del options["render_mode"]
        # Whatever it draws while it is being made is then the same in every copy.
        with Chance() if self.checked else nullcontext():
            return gymnasium.make(self.id, **options | more)

    def _shows_frames(self) -> bool:
        """These render modes draw every turn, asked or not."""
        mode = str(self.options.get("render_mode"))
        return mode == "human" or mode.endswith("_list")

    def survey(self) -> Survey:
        key = json.dumps(self.dump())
        survey = _SURVEYS.get(key)
        # In a notebook, the id may have been registered again since.
        if survey is None or gymnasium.registry.get(survey.id) is not survey.registration:
            try:
                survey = _SURVEYS[key] = _survey(self)
            except Exception as error:
                plain = isinstance(error, ValueError | gymnasium.error.Error)
                reason = str(error) if plain else f"{type(error).__name__}: {error}"
                raise BadInput(f"cannot use {self.id!r}: {reason.rstrip('.')}") from error
        return survey

    def spaces(self) -> Spaces:
        return self.survey().spaces

    def build(self, **more: Any) -> GymnasiumWorld:
        survey = self.survey()
        instance = Instance(partial(self.make, **more), survey.findings.handling)
        return GymnasiumWorld(self.id, instance, survey.spaces.max_turns, survey.at_limit)

    def outside_code(self) -> dict[str, str]:
        survey = self.survey()
        return {f"{survey.home}:{survey.id}": survey.fingerprint} if is_users(survey.home) else {}

    def libraries(self) -> list[str]:
        survey = self.survey()
        package = survey.home.partition(".")[0]
        if is_users(package) or package == "gymnasium":
            return []
        return [f"{package}={getattr(sys.modules[package], '__version__', survey.fingerprint)}"]

    def notes(self) -> list[str]:
        """What a user should know about how this environment is played, in plain sentences."""
        survey, notes = self.survey(), []
        findings, layout = survey.findings, survey.findings.handling.layout
        for keys in layout.left_out:
            notes.append(f"The text in {name_of(keys)!r} is left out of what the learner sees.")
            if keys in findings.changing_text:
                notes.append("That text changes, so the learner may be unable to know its task.")
        if survey.at_limit == CUT_SHORT:
            notes.append(
                f"{self.id} declares no time limit, so a game still going after "
                f"{survey.spaces.max_turns:,} turns is stopped, with the outcome 'cut short'. "
                "Set world.turns to change that."
            )
        elif survey.at_limit == TRUNCATED and not self.find_limit and not self.turns:
            notes.append(f"Games are stopped after {survey.spaces.max_turns:,} turns.")
        continuous = layout.unbounded - layout.counts
        if guessed := [name for name in survey.spaces.names if name in continuous]:
            notes.append(
                f"No full range is declared for {_some(guessed)}, so world.bound = {self.bound:g} "
                "sets the scale. A table puts values beyond it in its end bins."
            )
        if findings.secretly_whole:
            notes.append(
                f"Only whole numbers were seen in {_some(findings.secretly_whole)}, but they are "
                "taken as continuous, so a table merges them into six bins. Give the Box an "
                "integer dtype, or set learner.edges."
            )
        if findings.draws_globally:
            notes.append(
                f"{self.id} uses the global generators of numpy.random or random, "
                "so they are seeded for each game."
            )
        if self._shows_frames():
            notes.append("Its render_mode is ignored in training. `socialrl watch` shows games.")
        if self.states == "binned":
            notes.append('With world.states = "binned", a table may merge different states.')
        if not self.checked:
            notes.append("With world.checked = false, runs may not repeat, resume or replay.")
        return notes


def _some(names: Collection[str]) -> str:
    shown = ", ".join(repr(name) for name in list(names)[:3])
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3:,} more"


def _survey(settings: GymnasiumSettings) -> Survey:
    exact = settings.states == "exact"
    with closing(settings.make()) as env:
        actions = list_actions(env.action_space)
        layout = Layout(env, settings.bound, exact, settings.text == "characters")
    entry = env.unwrapped.spec.entry_point
    creator = load_env_creator(entry) if isinstance(entry, str) else entry
    creator = creator if isinstance(creator, type | FunctionType) else type(env.unwrapped)
    origin = creator.__module__, fingerprint(creator)
    checked = settings.checked
    handling = Handling(layout, actions, checked, settings.fresh, own_chance=checked)
    findings = try_out(settings.make, handling)

    at_limit: int | None = TRUNCATED
    max_turns = env.spec.max_episode_steps if env.spec else settings.turns
    if not max_turns and settings.find_limit:
        found, is_sure = find_limit(settings.make, findings.handling)
        max_turns = min(found, MAX_TURNS)
        at_limit = None if is_sure and found <= MAX_TURNS else CUT_SHORT
    shape: dict[str, Any] = {
        "features": tuple(layout.features),
        "actions": action_names(env.action_space),
        "outcomes": OUTCOMES if at_limit == CUT_SHORT else OUTCOMES[:TRUNCATED],
        "max_turns": max_turns or DEFAULT_TURNS,
        "max_reward": settings.max_reward,
    }
    counts, unbounded = frozenset(layout.counts), frozenset(layout.unbounded)
    spaces = ExactSpaces(**shape, counts=counts, unbounded=unbounded) if exact else Spaces(**shape)
    name = env.unwrapped.spec.id
    return Survey(spaces, findings, at_limit, name, gymnasium.registry.get(name), *origin)
