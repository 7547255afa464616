"""The settings that the network and the Q-table share: targets, imitation and choice."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from socialrl import plugins
from socialrl.learners.base import Exploration, LearnerSettings, Schedule, Tuning
from socialrl.learners.imitation import Imitation, NoModel, Standing, Weighting
from socialrl.learners.losses import (
    IMITATIONS,
    Fading,
    ImitationSettings,
    NoImitationSettings,
    NoLoss,
    schedule_of,
    spoken,
)
from socialrl.learners.targets import TdMethod
from socialrl.settings import Table
from socialrl.worlds import Spaces

SHARED_RATES = (
    *("learning_rate", "discount", "td_weight", "imitation", "sees_teachers_rewards"),
    *("choice", "explore", "temperature"),
)


class ValueLearnerSettings(LearnerSettings):
    n_step: int = Field(1, ge=1, le=1000)
    """Rewards in a TD target before the next value stands in for the rest. DQfD uses 10."""
    td_weight: float = Field(1, ge=0)
    """The weight of the TD loss. At 0, the learner only imitates."""
    imitation: SerializeAsAny[NoImitationSettings] = NoImitationSettings()
    sees_teachers_rewards: bool = True
    """False: it sees what a teacher does but not what that earns, so those have no TD loss."""
    choice: Literal["epsilon-greedy", "softmax"] = "epsilon-greedy"
    """How it chooses in training: by `explore`, or by `temperature`."""
    explore: Exploration = Exploration()
    temperature: Annotated[float, Field(gt=0)] | Fading = 1
    """Of the softmax: a number, or `{ start = 1, end = 0.1, games = 1000 }`."""

    @classmethod
    def with_parts(cls, table: Table, base: Path, where: str) -> Table:
        where = f"{where}.imitation"
        chosen = plugins.choose(
            NoImitationSettings, IMITATIONS, table.get("imitation", {}), base, where
        )
        return table | {"imitation": chosen}

    @model_validator(mode="after")
    def _learns_something(self) -> Self:
        if self.td_weight == 0 and (self.imitating is None or self.imitating.shapes_rewards):
            raise ValueError(
                "with td_weight = 0 it would learn nothing. Give it an imitation loss, "
                "which value shaping is not"
            )
        return self

    @property
    def imitating(self) -> ImitationSettings | None:
        return self.imitation if isinstance(self.imitation, ImitationSettings) else None

    def identity(self) -> Table:
        own = super().identity()
        own.pop("imitation", None)
        return own | {"imitation": self.imitation.identity()} if self.imitating else own

    def schedules(self) -> dict[str, Any]:
        weight = self.imitating.weight if self.imitating else None
        return {"explore": (self.choice, self.explore, self.temperature), "imitation": weight}

    def td_method(self) -> TdMethod:
        shaping = bool(self.imitating and self.imitating.shapes_rewards)
        return TdMethod.of(self, shaping=shaping, pseudo_reward=0)

    def epsilon(self, games: range) -> Schedule:
        return schedule_of(0, games) if self.choice == "softmax" else self.explore.schedule(games)

    def softness(self, games: range) -> Schedule:
        return schedule_of(self.temperature if self.choice == "softmax" else 0, games)

    def no_imitation(self, spaces: Spaces) -> Imitation:
        weighting = Weighting(scores_turns=spaces.score == "turns")
        schedule, dq = schedule_of(0, range(1)), np.zeros(len(spaces.actions))
        return Imitation(NoLoss(), NoModel(), schedule, weighting, Standing(), Standing(), dq)

    def retuned(self, learner: Any, tuning: Tuning) -> Any:
        """With the settings that both learners have. The learner's standing carries on."""
        imitation, imitating = learner.imitation, self.imitating
        if imitating is not None:
            weighting = Weighting.of(
                imitating,
                has_loss=not isinstance(tuning.loss, NoLoss),
                scores_turns=imitation.weighting.scores_turns,
                follows_teachers_games=tuning.teacher_score is None,
                weight=0,
            )
            imitation = imitation._replace(
                loss=tuning.loss,
                model=NoModel() if tuning.model is None else tuning.model,
                schedule=schedule_of(imitating.weight, tuning.imitation_games),
                weighting=weighting,
            )
            if tuning.teacher_score is not None:
                imitation = imitation._replace(
                    teacher=Standing(score=tuning.teacher_score, games=1)
                )
        return learner._replace(
            explore=self.epsilon(tuning.explore_games),
            softness=self.softness(tuning.explore_games),
            td=self.td_method(),
            imitation=imitation,
        )

    def describe_shared(self) -> str:
        """Clauses to end a learner's description with."""
        clauses = [f"its targets summed {self.n_step} rewards"] if self.n_step > 1 else []
        if self.imitating:
            clauses.append(f"it imitated by {self.imitating.describe()}")
        if self.td_weight != 1:
            clauses.append(f"the TD loss had a weight of {self.td_weight:g}")
        if not self.sees_teachers_rewards:
            clauses.append("it did not see the rewards of turns that it watched")
        if self.choice == "softmax":
            clauses.append(f"it chose by a softmax with a temperature {spoken(self.temperature)}")
        else:
            clauses.append(self.explore.describe())
        return "; ".join(clauses)
