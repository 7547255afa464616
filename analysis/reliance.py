"""Fixed against dynamic reliance: python analysis/reliance.py results/reliance"""

import pandas as pd
from printing import opened, show, show_claims

from socialrl.stats.verdicts import FAILS, Measure, inside

FIXED, MARGIN = ["25% expert", "50% expert"], 2

if __name__ == "__main__":
    claims = []
    for variant, runs in opened().runs.groupby("variant", sort=False):
        runs = runs.assign(millions=runs["teacher_turns"] / 1e6)
        alone, helped, turns, last = (
            Measure(runs, name)
            for name in ("score", "helped_score", "millions", "converged_reliance")
        )
        table = {
            "alone": alone.spread(1),
            "with help": helped.spread(1),
            "expert turns (millions)": turns.mean.round(2),
            "reliance at the end": last.mean.round(2),
        }
        show(pd.DataFrame(table).reset_index(names=variant))

        better = alone.mean[FIXED].idxmax()
        gap = alone.difference("adaptive", better)
        low, high = gap.difference_low, gap.difference_high
        claims += [
            (
                f"{variant}: `adaptive` alone is as good as {better} (within {MARGIN} turns)",
                FAILS if high < 0 else inside(low, high, -MARGIN, float("inf")),
                f"a difference of {alone.mean['adaptive'] - alone.mean[better]:.1f}, "
                f"95% CI [{low:.1f}, {high:.1f}]",
            ),
            (
                f"{variant}: it uses fewer expert turns",
                turns.above([better], ["adaptive"]),
                turns.gap("adaptive", better, 2),
            ),
        ]
    show_claims(claims)
