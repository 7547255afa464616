"""Wang and Taylor's Table 1: python analysis/drop_baselines.py results/cartpole (or platformer)"""

import numpy as np
import pandas as pd
from printing import opened, show, show_claims
from scipy import stats

from socialrl.stats.verdicts import Measure, all_of, inside

ALONE, BASELINES, DROP = "Q-learning", ["HAT", "CHAT", "DAgger"], "DRoP DRU NN"
VARIANTS = [DROP, "DRoP DCU NN", "DRoP DRU Gaussian", "DRoP DCU Gaussian"]
PAPER = {  # Jumpstart, total reward and final reward, in the order of the names above.
    "cartpole": [
        (0, 11653, 951), (201, 20004, 1444), (258, 22692, 1766), (144, 25728, 1651),
        (303, 35544, 2411), (308, 35312, 2383), (320, 35187, 2395), (315, 34025, 2369),
    ],
    "platformer": [
        (0, 27141, 1569), (651, 28828, 1577), (1046, 30144, 1574), (437, 25828, 1526),
        (915, 33022, 1779), (909, 32108, 1752), (931, 31241, 1732), (923, 32562, 1699),
    ],
}  # fmt: skip

if __name__ == "__main__":
    results = opened()
    runs, world = results.runs, results.manifest.arms[0].settings["world"]["kind"]
    runs["lead"] = runs["final_reward"] - runs.filter(like="demonstration_score:").mean(axis=1)
    runs["teacher"] = runs.filter(regex="^teacher_score:[a-z]+$").mean(axis=1)
    columns = (
        "jumpstart",
        "total_reward",
        "final_reward",
        "lead",
        "score",
        "helped_score",
        "converged_reliance",
        "teacher",
    )
    jump, total, final, lead, alone, helped, reliance, teacher = (
        Measure(runs, name) for name in columns
    )
    paper = pd.DataFrame(PAPER[world], [ALONE, *BASELINES, *VARIANTS]).astype(str)
    table = {
        "jumpstart": jump.mean.map("{:z.0f}".format) + " (" + paper[0] + ")",
        "total reward": total.mean.map("{:.0f}".format) + " (" + paper[1] + ")",
        "final reward": final.spread() + " (" + paper[2] + ")",
        "reliance": reliance.mean.map("{:.2f}".format),
        "test: alone": alone.mean.map("{:.0f}".format),
        "with help": helped.mean.map("{:.0f}".format),
        "prior alone": teacher.mean.map("{:.0f}".format),
    }
    show(pd.DataFrame(table).loc[paper.index].reset_index(names="condition"))

    # The ratio's interval, by the delta method on its logarithm.
    both = final.summary.loc[[DROP, ALONE]]
    expected = int(paper[2][DROP]) / int(paper[2][ALONE])
    ratio = both["mean"][DROP] / both["mean"][ALONE]
    gain = expected - 1
    margin = np.exp(stats.t.ppf(0.975, both["n"].min() - 1) * np.hypot(*both["se"] / both["mean"]))
    claims = [
        (
            f"{DROP} ends at about {expected:.2f} times Q-learning (the gain within a third)",
            inside(ratio / margin - 1, ratio * margin - 1, 2 / 3 * gain, 4 / 3 * gain),
            f"{ratio:.2f} times, 95% CI [{ratio / margin:.2f}, {ratio * margin:.2f}]",
        ),
        (
            f"{DROP} ends above its demonstrations",
            lead.within(DROP, 0, np.inf),
            f"{final.mean[DROP]:.0f} against {final.mean[DROP] - lead.mean[DROP]:.0f}",
        ),
    ]
    for name, measure in (("jumpstart", jump), ("total reward", total), ("final reward", final)):
        worst = measure.mean[VARIANTS].idxmin()
        verdict = all_of(measure.above([variant], [ALONE]) for variant in VARIANTS)
        claims.append(
            (
                f"Every DRoP beats Q-learning in {name}",
                verdict,
                f"{worst}: {measure.gap(worst, ALONE, 0)}",
            )
        )
    for name, measure in (("total reward", total), ("final reward", final)):
        claims += [
            (
                f"{DROP} beats {other} in {name}",
                measure.above([DROP], [other]),
                measure.gap(DROP, other, 0),
            )
            for other in BASELINES
        ]
    show_claims(claims)
