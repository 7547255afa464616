"""Wang and Taylor's Tables 2 and 3: python analysis/drop_quality.py results/cartpole-quality"""

import pandas as pd
from printing import opened, show, show_claims
from scipy import stats

from socialrl.stats.verdicts import Measure, inside

ALONE = "Q-learning"
LEVELS = [f"DRoP {level}" for level in ("random", "L1", "L2", "L3", "L4")]
PAPER = {  # Demonstrations, final reward and converged reliance.
    "cartpole": (
        [15, 217, 435, 613, 821],
        [942, 1453, 1765, 2080, 2411],
        [0.02, 0.12, 0.17, 0.21, 0.32],
    ),
    "platformer": (
        [-245, 315, 761, 1102, 1512],
        [1552, 1582, 1601, 1695, 1779],
        [0.01, 0.08, 0.15, 0.19, 0.28],
    ),
}

if __name__ == "__main__":
    results = opened()
    runs, world = results.runs, results.manifest.arms[0].settings["world"]["kind"]
    runs["shown"] = runs.filter(like="demonstration_score:").mean(axis=1)
    columns = ("shown", "jumpstart", "final_reward", "converged_reliance")
    shown, jump, final, reliance = (Measure(runs, name) for name in columns)
    paper = [pd.Series([f" ({value})" for value in values], LEVELS) for values in PAPER[world]]
    table = {
        "demonstrations": shown.mean.map("{:.0f}".format) + paper[0],
        "jumpstart": jump.mean.map("{:z.0f}".format),
        "final reward": final.spread().add(paper[1], fill_value=""),
        "reliance": reliance.mean.map("{:.2f}".format) + paper[2],
    }
    show(pd.DataFrame(table).loc[[ALONE, *LEVELS]].reset_index(names="condition"))

    rewards = runs.pivot(index="seed", columns="condition", values="final_reward")
    harm = stats.ttest_ind(
        rewards[LEVELS[0]], rewards[ALONE], equal_var=False
    ).confidence_interval()
    slopes = rewards[LEVELS].apply(lambda row: stats.linregress(range(5), row).slope, axis=1)
    trend = stats.ttest_1samp(slopes, 0).confidence_interval()
    show_claims(
        [
            (
                "Random demonstrations do no harm (under 20% of Q-learning's final reward)",
                inside(*harm, -0.2 * final.mean[ALONE], float("inf")),
                f"a difference of {final.mean[LEVELS[0]] - final.mean[ALONE]:.0f}, "
                f"95% CI [{harm.low:.0f}, {harm.high:.0f}]",
            ),
            (
                "They end nearly unused (under 0.1)",
                reliance.within(LEVELS[0], -1, 0.1),
                f"reliance {reliance.mean[LEVELS[0]]:.2f}",
            ),
            (
                "Better demonstrations give a better final reward",
                inside(*trend, 0, float("inf")),
                f"{slopes.mean():.0f} a level, 95% CI [{trend.low:.0f}, {trend.high:.0f}]",
            ),
        ]
    )
