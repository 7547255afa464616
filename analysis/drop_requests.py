"""Wang and Taylor's Figure 4: python analysis/drop_requests.py results/platformer-requests"""

import pandas as pd
from printing import opened, show, show_claims

from socialrl.stats.verdicts import Measure

if __name__ == "__main__":
    runs = opened().runs
    measures = {
        name.replace("_", " "): Measure(runs, name)
        for name in ("jumpstart", "total_reward", "final_reward")
    }
    show(pd.DataFrame({name: measure.spread() for name, measure in measures.items()}).reset_index())
    show_claims(
        [
            (
                f"Requested beats recorded in {name}",
                measures[name].above(["requested"], ["recorded"]),
                measures[name].gap("requested", "recorded", 0),
            )
            for name in ("total reward", "final reward")
        ]
    )
