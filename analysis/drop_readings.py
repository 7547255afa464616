"""DRoP under other readings of the paper: python analysis/drop_readings.py RESULTS_FOLDER

The folder is that of analysis/cartpole-readings.toml or analysis/platformer-readings.toml.
"""

import pandas as pd
from printing import opened, show

from socialrl.stats.verdicts import Measure

ALONE = "Q-learning"

if __name__ == "__main__":
    runs, rows = opened().runs, []
    conditions = list(runs["condition"].unique())
    helped = [name for name in conditions if not name.startswith(ALONE)]
    # A reading that changes the world has a Q-learner of its own to be set against.
    own = {name: f"{ALONE}, {name.partition(', ')[2]}" for name in helped}
    baselines = {name: own[name] if own[name] in conditions else ALONE for name in helped}
    final = Measure(runs, "final_reward", planned=list(baselines.items()))
    reliance = Measure(runs, "converged_reliance")
    for name, baseline in baselines.items():
        rows.append(
            {
                "demonstrations, reading": name,
                "final reward": final.spread()[name],
                "Q-learning": f"{final.mean[baseline]:.0f}",
                "reliance": f"{reliance.mean[name]:.2f}",
                "above Q-learning": final.above(name, baseline).verdict,
                "at least 80% of it": final.at_least(name, baseline, 0.8).verdict,
            }
        )
    show(pd.DataFrame(rows))
