"""How often the intervals of d and of the difference hold the truth, on normal data.

Run this file to print the table in docs/statistics.md.
"""

import numpy as np
import pandas as pd

from socialrl.stats.tests import compare_samples

DESIGNS = [
    ("welch", (5, 20), (5, 1)),
    ("welch", (5, 20), (1, 5)),
    ("welch", (5, 20), (1, 1)),
    ("welch", (5, 5), (1, 5)),
    ("welch", (5, 5), (1, 1)),
    ("pooled", (5, 5, 20), (1, 1, 1)),
]


def simulate(test, sizes, sds, d, repeats):
    """The share of intervals that hold the true d, and the count that disagree with their test."""
    rng = np.random.default_rng(0)
    pooled_sd = np.sqrt(np.average(np.square(sds[:2]), weights=np.subtract(sizes[:2], 1)))
    covered = disagreed = 0
    for _ in range(repeats):
        draws = [rng.normal(0, sd, n) for n, sd in zip(sizes, sds, strict=True)]
        draws[0] += d * pooled_sd
        samples = {str(k): pd.Series(values) for k, values in enumerate(draws)}
        row = compare_samples(samples, "row", test)[0]
        covered += row["d_low"] <= d <= row["d_high"]
        disagreed += (row["d_low"] * row["d_high"] > 0) != (row["p"] < 0.05)
    return covered / repeats, disagreed


if __name__ == "__main__":
    for design in DESIGNS:
        results = [simulate(*design, d, repeats=4000) for d in (0, 0.8, 3)]
        shares = [f"{share:.1%}" for share, _ in results]
        print(*design, *shares, sum(count for _, count in results), sep=" | ")
