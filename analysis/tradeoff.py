"""The eight claims of Gelpi, Tang and Cunningham: python analysis/tradeoff.py results/tradeoff"""

import tempfile

import pandas as pd
from printing import opened, show, show_claims

import socialrl
from socialrl.stats.verdicts import FAILS, HOLDS, Finding, Measure, all_of
from socialrl.study.results import Results

ALONE, BEST, ALL = "self-directed", "25% expert", "100% expert"
MIXED = ["12.5% expert", BEST, "50% expert"]


def per_run(final: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    keys = ["condition", "seed"]
    games = final.assign(**{end: final["outcome"] == end for end in ("eaten", "starved")})
    runs = games.groupby(keys, sort=False)[["score", "eaten", "starved"]].mean()
    hunted = games[games["setup"] == "wolf"].groupby(keys)[["eaten", "score"]].sum()
    early = curves[curves["games"] <= max(curves["games"].max() / 10, curves["games"].min())]
    return runs.assign(
        risk=100 * hunted["eaten"] / hunted["score"],
        excess=runs["starved"] - runs["eaten"],
        early=early.groupby(keys)["score"].mean(),
    ).reset_index()


def claims(final: pd.DataFrame, curves: pd.DataFrame) -> list[tuple[str, str | Finding, str]]:
    runs = per_run(final, curves)
    score, eaten, risk, excess, early = (
        Measure(runs, name) for name in ("score", "eaten", "risk", "excess", "early")
    )
    weakest, rival = score.mean[MIXED].idxmin(), score.mean.drop(BEST).idxmax()
    d = [
        socialrl.compare(
            pd.concat([final[final["condition"] == name] for name in (BEST, other)]),
            "condition",
            "score",
        )["d"][0]
        for other in (ALL, ALONE)
    ]
    stalled = runs[runs["condition"] == ALL].mean(numeric_only=True)
    return [
        (
            "1. Every mixed share beats self-directed",
            score.above(MIXED, [ALONE]),
            f"{weakest}: {score.gap(weakest, ALONE)}",
        ),
        (
            "2. Every mixed share beats 100%",
            score.above(MIXED, [ALL]),
            f"{weakest}: {score.gap(weakest, ALL)}",
        ),
        (
            "3. 100% stalls near 15 turns (12 to 18), starving",
            all_of([score.within(ALL, 12, 18), excess.within(ALL, 0, 1)]),
            f"{stalled['score']:.1f} turns; {stalled['starved']:.0%} starved, "
            f"{stalled['eaten']:.0%} eaten",
        ),
        (
            "4a. Mixed agents are eaten more often than 100%, per game",
            eaten.above(MIXED, [ALL]),
            f"{BEST}: {eaten.gap(BEST, ALL, 3)}",
        ),
        (
            "4b. The same, per 100 turns with a wolf",
            risk.above(MIXED, [ALL]),
            f"{BEST}: {risk.gap(BEST, ALL, 2)}",
        ),
        ("5. 100% beats self-directed", score.above([ALL], [ALONE]), score.gap(ALL, ALONE)),
        (
            "6. 25% is the best share",
            score.above([BEST], score.mean.drop(BEST).index),
            f"against {rival}: {score.gap(BEST, rival)}",
        ),
        (
            "7. Game-level d for 25% is 1.08 against 100% and 1.40 against self-directed (± 0.3)",
            HOLDS if abs(d[0] - 1.08) <= 0.3 and abs(d[1] - 1.40) <= 0.3 else FAILS,
            f"{d[0]:.2f} and {d[1]:.2f}",
        ),
        (
            "8. Mixed shares learn faster in the first tenth of training",
            early.above(MIXED, [ALONE]),
            f"{early.mean[MIXED].idxmin()}: {early.gap(early.mean[MIXED].idxmin(), ALONE)}",
        ),
    ]


def never_eats(results: Results) -> float:
    """The score of a player that only keeps away from wolves."""
    settings = results.manifest.arms[0].settings
    study = {"seeds": 1, "games": 1, "world": settings["world"], "test": settings["test"]}
    study |= {"teachers": {"floor": {"kind": "scripted", "eats": False}}, "reliance": {"share": 1}}
    with tempfile.TemporaryDirectory() as folder:
        return socialrl.run(study, folder, quiet=True).runs["teacher_score:floor"][0]


if __name__ == "__main__":
    results = opened()
    runs = per_run(results.final, results.curves)
    table = {"turns survived": Measure(runs, "score").spread(1)}
    table |= {end: Measure(runs, end).mean.map("{:.0%}".format) for end in ("eaten", "starved")}
    show(pd.DataFrame(table).reset_index())
    print(
        f"The expert scores {results.runs['teacher_score:expert'].mean():.1f}, "
        "an untrained network "
        f"{results.runs['untrained_score'].mean():.1f} and a player "
        f"that never eats {never_eats(results):.1f}.\n"
    )
    show_claims(claims(results.final, results.curves))
