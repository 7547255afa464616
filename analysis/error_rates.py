"""How often the default tests err, and the intervals cover: python analysis/error_rates.py

Every cell has five observations. The script prints the tables in docs/statistics.md.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import optimize, stats

from socialrl.stats import f_tests, survival
from socialrl.stats.best import might_be_best
from socialrl.stats.tests import ALPHA, equivalence_p

N, RATIO = 5, 10
REPEATS, SURVIVAL_REPEATS = 20_000, 5_000
SPREADS: dict[str, Callable[[int], np.ndarray]] = {
    "equal SDs": lambda cells: np.ones(cells),
    "one noisy cell": lambda cells: np.r_[RATIO, np.ones(cells - 1)],
    "one quiet cell": lambda cells: np.r_[1, np.full(cells - 1, RATIO)],
    "SDs from 1 to 10": lambda cells: np.geomspace(1, RATIO, cells),
}
Spread = Callable[[int], np.ndarray]
Rates = Iterator[tuple[str, float]]
rng = np.random.default_rng(0)


def draw(sds: np.ndarray, occasions: int = 1) -> np.ndarray:
    """[cell, repeat, unit, occasion], normal about zero."""
    return rng.normal(size=(len(sds), REPEATS, N, occasions)) * sds[:, None, None, None]


def f_test_p(
    data: np.ndarray, levels: dict[str, int], effect: str, test: Callable = f_tests.robust
) -> np.ndarray:
    """Factors are single letters, and T is the occasion."""
    cells = f_tests.Cells.of(list(data), f_tests.contrasts({"T": data.shape[-1]}, effect))
    return test(cells, f_tests.contrasts(levels, effect)).p


def rejected(*family: np.ndarray) -> float:
    """How often any test of a family is significant, after Bonferroni's correction."""
    return (np.min(family, axis=0) * len(family) < ALPHA).mean()


def t_tests(spread: Spread) -> Rates:
    a, b = draw(spread(2))[..., 0]
    welch = stats.ttest_ind(a, b, axis=1, equal_var=False)
    yield "Welch's t", rejected(welch.pvalue)
    difference = a.mean(axis=1) - b.mean(axis=1)
    error, bound = difference / welch.statistic, 3 * spread(2).max()
    p = equivalence_p(difference + bound, error, welch.df, bound)
    yield "equivalence, true difference at the bound", rejected(p)
    control, *others = draw(spread(5))[..., 0]
    family = [stats.ttest_ind(each, control, axis=1, equal_var=False).pvalue for each in others]
    yield "any of 4 against a control", rejected(*family)


def factorial_tests(spread: Spread) -> Rates:
    yield "one factor, 5 levels", rejected(f_test_p(draw(spread(5)), {"A": 5}, "A"))
    for columns in (3, 5):
        data, levels = draw(spread(2 * columns)), {"A": 2, "B": columns}
        for effect in ("A", "B", "AB"):
            yield f"2 x {columns}: {':'.join(effect)}", rejected(f_test_p(data, levels, effect))
    rows = np.split(data, 2)
    family = [f_test_p(row, {"B": 5}, "B") for row in rows]
    yield "2 x 5: any simple effect of B", rejected(*family)
    family = [f_test_p(np.stack(column), {"A": 2}, "A") for column in zip(*rows, strict=True)]
    yield "2 x 5: any simple effect of A", rejected(*family)


def repeated_tests(spread: Spread) -> Rates:
    noisy_first = draw(spread(3), 4) * SPREADS["one noisy cell"](4)
    for effect in ("A", "T", "AT"):
        name = f"3 groups x 4 tests, one 10 times as noisy: {':'.join(effect)}"
        yield name, rejected(f_test_p(noisy_first, {"A": 3}, effect))
    drifting = draw(spread(2), 8).cumsum(axis=-1)
    for effect in ("T", "AT"):
        name = f"2 groups x 8 generations that drift: {':'.join(effect)}"
        yield name, rejected(f_test_p(drifting, {"A": 2}, effect))


def other_tests(spread: Spread) -> Rates:
    data, levels = draw(spread(10)), {"A": 2, "B": 5}
    for name, test in (("`classical`", f_tests.classical), ("ANOVA-type", f_tests.anova_type)):
        yield f"not the default: {name}, 2 x 5: A:B", rejected(f_test_p(data, levels, "AB", test))


def intervals(spread: Spread) -> Rates:
    a, b = draw(spread(2))[..., 0]
    low, high = stats.ttest_1samp(a, 0, axis=1).confidence_interval()
    yield "a mean", ((low < 0) & (high > 0)).mean()
    low, high = stats.ttest_ind(a, b, axis=1, equal_var=False).confidence_interval()
    yield "a difference", ((low < 0) & (high > 0)).mean()
    # The best level is hardest to keep when it leads by next to nothing.
    data = draw(spread(5))[..., 0]
    kept = might_be_best(np.full(5, N), data.mean(axis=-1).T, data.var(axis=-1, ddof=1).T)
    yield "the best of 5 levels, at worst", kept.mean(axis=0).min()


def power() -> str:
    data = draw(SPREADS["one noisy cell"](5))
    data[1] += 4
    tests = (f_tests.robust, f_tests.anova_type, f_tests.classical)
    shares = [rejected(f_test_p(data, {"A": 5}, "A", test)) for test in tests]
    return "robust {:.0%}, ANOVA-type {:.0%}, classical {:.0%}".format(*shares)


def times_to_criterion(log_sds: tuple[float, float], unfinished: float) -> list[float]:
    """Lognormal times. `unfinished` is the share of the second group that outlasts the horizon."""
    horizon = math.exp(log_sds[1] * stats.norm.isf(unfinished or 1e-6))
    quantiles = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)

    def true_mean(log_sd: float, median: float = 1) -> float:
        return np.minimum(median * np.exp(log_sd * quantiles), horizon).mean()

    def groups(log_sd: float, median: float = 1) -> list[survival.Runs]:
        times = median * rng.lognormal(0, log_sd, (SURVIVAL_REPEATS, N))
        return [survival.Runs(np.minimum(each, horizon), each <= horizon) for each in times]

    def rejections(first: list[survival.Runs]) -> float:
        tests = [survival.compare_runs(a, b, horizon) for a, b in zip(first, second, strict=True)]
        return np.mean([test.get("p", 1) < ALPHA for test in tests])

    second, truth = groups(log_sds[1]), true_mean(log_sds[1])
    matching = optimize.brentq(lambda median: true_mean(log_sds[0], median) - truth, 0.1, 10)
    summaries = [survival.summarise_runs(runs, horizon) for runs in second]
    return [
        rejections(groups(log_sds[0])),
        rejections(groups(log_sds[0], matching)),
        np.mean([row["low"] <= truth <= row["high"] for row in summaries]),
    ]


def show(header: list[str], rows: dict[str, list[float]]) -> None:
    lines = [header, ["---"] * len(header)]
    lines += [[name, *(f"{rate:.1%}" for rate in rates)] for name, rates in rows.items()]
    print("".join(f"| {' | '.join(line)} |\n" for line in lines))


def by_spread(*simulations: Callable[[Spread], Rates]) -> dict[str, list[float]]:
    rows: dict[str, list[float]] = {}
    for simulation in simulations:
        for spread in SPREADS.values():
            for name, rate in simulation(spread):
                rows.setdefault(name, []).append(rate)
    return rows


if __name__ == "__main__":
    tests = (t_tests, factorial_tests, repeated_tests, other_tests)
    show(["false positives", *SPREADS], by_spread(*tests))
    show(["coverage", *SPREADS], by_spread(intervals))
    print(f"Power when one of four quiet cells is 4 SDs higher, beside a noisy one: {power()}.\n")
    show(
        ["SDs of log time; not reached", "equal medians", "equal restricted means", "coverage"],
        {
            f"{sds[0]} and {sds[1]}; {share:.0%}": times_to_criterion(sds, share)
            for sds in ((0.3, 0.3), (0.03, 0.3), (0.1, 1))
            for share in (0, 0.2, 0.5)
        },
    )
