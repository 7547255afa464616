"""Where each claim holds: python analysis/sensitivity.py results/sensitivity"""

import pandas as pd
from printing import opened, plain, show
from tradeoff import claims

from socialrl.stats.verdicts import FAILS, HOLDS, INCONCLUSIVE

MARKS = {HOLDS: "yes", FAILS: "**no**", INCONCLUSIVE: "?"}

if __name__ == "__main__":
    results, scores, verdicts = opened(), [], []
    for variant, runs in results.runs.groupby("variant", sort=False):
        means = runs.groupby("condition", sort=False)["score"].mean()
        means["expert"] = runs["teacher_score:expert"].mean()
        scores.append({"variant": variant} | means.round(1).to_dict())
        tables = (table[table["variant"] == variant] for table in (results.final, results.curves))
        found = {
            claim.partition(".")[0]: MARKS[verdict] for claim, verdict, _ in plain(claims(*tables))
        }
        verdicts.append({"variant": variant} | found)
    show(pd.DataFrame(scores))
    show(pd.DataFrame(verdicts))
