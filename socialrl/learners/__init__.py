"""Learners: they act and learn from experience, whoever chose the actions."""

from socialrl.learners.base import Learner, LearnerSettings
from socialrl.learners.dqn_settings import DqnSettings
from socialrl.learners.experience import EXPLORING, LEARNER, GameLog
from socialrl.learners.losses import IMITATIONS, ImitationSettings, Loss
from socialrl.learners.q_learning import QLearningSettings

LEARNERS = {"lstm-dqn": DqnSettings, "q-learning": QLearningSettings}

__all__ = [
    "EXPLORING",
    "IMITATIONS",
    "LEARNER",
    "LEARNERS",
    "GameLog",
    "ImitationSettings",
    "Learner",
    "LearnerSettings",
    "Loss",
]
