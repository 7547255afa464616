"""Whose help is used: python analysis/five_teachers.py results/five-teachers"""

import pandas as pd
from printing import opened, show, show_claims

from socialrl.stats.verdicts import Measure

NOISES = ["0%", "20%", "40%", "60%", "80%"]

if __name__ == "__main__":
    table, claims = {}, []
    for world, curves in opened().curves.groupby("condition", sort=False):
        used = curves.groupby("seed")[[f"reliance:{noise}" for noise in NOISES]].mean()
        rows = used.set_axis(NOISES, axis=1).reset_index().melt("seed", var_name="noise")
        reliance = Measure(rows, "value", "noise", "paired", control=NOISES[0])
        table[world] = reliance.spread(3)
        claims.append((f"{world}: the best is used most", *reliance.above(NOISES[0], NOISES[1:])))
    show(pd.DataFrame(table).reset_index(names="the teacher's noise"))
    show_claims(claims)
