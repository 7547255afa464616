"""Statistics on tidy tables. Nothing here knows about worlds or learners."""

from socialrl.stats.notes import Caution, LeftOut
from socialrl.stats.power import observations_needed
from socialrl.stats.tidy import compare, summarise

__all__ = ["Caution", "LeftOut", "compare", "observations_needed", "summarise"]
