"""The search for assumed values, as a table: python analysis/search.py RESULTS_FOLDER"""

import pandas as pd
from printing import opened, show

if __name__ == "__main__":
    results, rows = opened(), []
    settings = {arm.cell["variant"]: arm.settings for arm in results.manifest.arms}
    for variant, runs in results.runs.groupby("variant", sort=False):
        world, learner = settings[variant]["world"], settings[variant]["learner"]
        values = {
            "eat": world["rewards"]["eat"],
            "endings": world["rewards"]["survive"],
            "hunting": world["hunting"],
            "noise": settings[variant]["teachers"]["expert"]["noise"],
            "rate": learner["learning_rate"],
            "discount": learner["discount"],
            "replay": learner["replay_games"],
            "explore": learner["explore"]["start"],
        }
        means = runs.groupby("condition", sort=False)["score"].mean().round(1).to_dict()
        rows.append(
            {"setting": variant} | {key: f"{value:g}" for key, value in values.items()} | means
        )
    show(pd.DataFrame(rows))
