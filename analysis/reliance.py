"""Fixed against dynamic reliance: python analysis/reliance.py results/reliance"""

import pandas as pd
from printing import opened, show

from socialrl.stats.verdicts import Measure

if __name__ == "__main__":
    results = opened()
    runs = results.runs.assign(millions=results.runs["teacher_turns"] / 1e6)
    for name, own in runs.groupby("variant", sort=False) if "variant" in runs else [("", runs)]:
        alone, helped, turns, last = (
            Measure(own, column)
            for column in ("score", "helped_score", "millions", "converged_reliance")
        )
        table = {
            "alone": alone.spread(1),
            "with help": helped.mean.round(1),
            "teacher's turns, millions": turns.mean.round(2),
            "reliance": last.mean.round(2),
        }
        show(pd.DataFrame(table).reset_index(names=name or "condition"))
    show(results.claims)
