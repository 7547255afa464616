"""How often each test finds an effect that is not there.

python analysis/false_positives.py results/tradeoff

Each condition's seeds are split at random into two groups of five, which differ only by chance.
"""

import numpy as np
import pandas as pd
from printing import opened, show

import socialrl

SPLITS, GROUP = 1000, 5

if __name__ == "__main__":
    random, rows = np.random.default_rng(0), []
    for condition, games in opened().final.groupby("condition", sort=False):
        scores = games.pivot(index="seed", columns="game", values="score").to_numpy()
        row = {"condition": condition}
        for level, values in (("seed", scores.mean(1, keepdims=True)), ("game", scores)):
            groups = pd.Categorical(["a", "b"]).repeat(GROUP * values.shape[1])
            wrong = 0
            for _ in range(SPLITS):
                split = pd.DataFrame(
                    {"group": groups, "x": random.permutation(values)[: 2 * GROUP].ravel()}
                )
                wrong += socialrl.compare(split, "group", "x")["p"][0] < 0.05
            row[f"{level} level"] = wrong / SPLITS
        rows.append(row)
    table = pd.DataFrame(rows).set_index("condition")
    table.loc["all"] = table.mean()
    show(table.map("{:.1%}".format).reset_index())
