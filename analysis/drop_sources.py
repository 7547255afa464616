"""Wang and Taylor's Table 4: python analysis/drop_sources.py results/cartpole-sources"""

import numpy as np
import pandas as pd
from printing import opened, show, show_claims

from socialrl.stats.verdicts import Measure

PAPER = pd.Series({"random": 0.02, "L1": 0.05, "L2": 0.06, "L3": 0.11, "L4": 0.23})
RULES, RANKS = ["DRoP", "earned"], ["best", "second", "third", "fourth", "worst"]


def by_rank(runs: pd.DataFrame) -> dict[str, Measure]:
    """Each seed has priors of its own, so its best one need not be its L4."""

    def measure(rule: str, column: str) -> Measure:
        own = runs[runs["condition"] == rule]
        skill, values = (
            own[[f"{name}:{source}" for source in PAPER.index]].to_numpy()
            for name in ("teacher_score", column)
        )
        ordered = np.take_along_axis(values, np.argsort(-skill, axis=1), axis=1)
        rows = pd.DataFrame(ordered, own["seed"], RANKS).reset_index()
        return Measure(
            rows.melt("seed", var_name="condition"), "value", "condition", "paired", control="best"
        )

    used = {rule: measure(rule, "converged_reliance") for rule in RULES}
    return used | {"skill": measure("DRoP", "teacher_score")}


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
    ranked = by_rank(runs)
    table = {"prior alone": ranked["skill"].spread()}
    table |= {f"reliance under {rule}": ranked[rule].spread(3) for rule in RULES}
    show(pd.DataFrame(table).reset_index(names="rank within its seed"))
    show_claims(
        [
            (
                "L4 is used most",
                used.above(["L4"], PAPER.index[:-1]),
                f"against {rival}: {used.gap('L4', rival, 2)}",
            ),
            *(
                (
                    f"Under {rule}, a seed's best prior is used most",
                    *ranked[rule].above("best", RANKS[1:]),
                )
                for rule in RULES
            ),
            (
                "DRoP ends above CHAT (paper: 2286 against 983)",
                final.above(["DRoP"], ["CHAT"]),
                final.gap("DRoP", "CHAT", 0),
            ),
        ]
    )
