"""Wang and Taylor's Table 4: python analysis/drop_sources.py results/cartpole-sources"""

import pandas as pd
from printing import opened, show, show_claims

from socialrl.stats.verdicts import Measure

PAPER = pd.Series({"random": 0.02, "L1": 0.05, "L2": 0.06, "L3": 0.11, "L4": 0.23})

if __name__ == "__main__":
    runs = opened().runs
    drop = runs[runs["condition"] == "DRoP"].drop(columns="condition")

    def by_source(column: str) -> Measure:
        wide = drop.rename(columns={f"{column}:{name}": name for name in PAPER.index})
        return Measure(wide[PAPER.index].melt(var_name="condition"), "value")

    used = by_source("converged_reliance")
    skill = by_source("teacher_score")
    final = Measure(runs, "final_reward")
    table = {"prior alone": skill.spread(), "reliance under DRoP": used.spread(2), "paper": PAPER}
    show(pd.DataFrame(table).reset_index(names="source"))
    rival = used.mean.drop("L4").idxmax()
    show_claims(
        [
            (
                "L4 is used most",
                used.above(["L4"], PAPER.index[:-1]),
                f"against {rival}: {used.gap('L4', rival, 2)}",
            ),
            (
                "DRoP ends above CHAT (paper: 2286 against 983)",
                final.above(["DRoP"], ["CHAT"]),
                final.gap("DRoP", "CHAT", 0),
            ),
        ]
    )
