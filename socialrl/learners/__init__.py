"""Learners: they act and learn from experience, whoever chose the actions."""

from socialrl.learners.base import Learner, LearnerSettings
from socialrl.learners.dqn import DqnSettings
from socialrl.learners.experience import EXPLORING, LEARNER, GameLog
from socialrl.learners.q_learning import QLearningSettings

LEARNERS = {"lstm-dqn": DqnSettings, "q-learning": QLearningSettings}

__all__ = ["EXPLORING", "LEARNER", "LEARNERS", "GameLog", "Learner", "LearnerSettings"]
