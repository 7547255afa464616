"""Statistics on tidy tables. Nothing here knows about worlds or learners."""

from socialrl.stats import survival
from socialrl.stats.best import best_level
from socialrl.stats.factorial import anova, simple_effects
from socialrl.stats.notes import Caution, LeftOut
from socialrl.stats.power import observations_needed
from socialrl.stats.tidy import compare, summarise

__all__ = [
    "Caution",
    "LeftOut",
    "anova",
    "best_level",
    "compare",
    "observations_needed",
    "simple_effects",
    "summarise",
    "survival",
]
