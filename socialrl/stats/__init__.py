"""Statistics on tidy tables. Nothing here knows about worlds, learners or studies."""

from socialrl.stats.tests import observations_needed
from socialrl.stats.tidy import LeftOut, compare, summarise

__all__ = ["LeftOut", "compare", "observations_needed", "summarise"]
