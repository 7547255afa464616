"""A recording, a person's or an agent's, scored as the learners' test games are."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from socialrl import plugins
from socialrl.compiled.parts import complete
from socialrl.errors import BadInput
from socialrl.settings import Table, flatten
from socialrl.study.results import Results
from socialrl.teachers import Demonstrations
from socialrl.training.measures import measure_games
from socialrl.training.placement import final_game_seed
from socialrl.training.turns import retrace
from socialrl.worlds import WORLDS, World, WorldSettings


def score(recorded: Demonstrations, measures: Mapping[str, str], base: Path) -> pd.DataFrame:
    """A row for each game, with the columns of final.csv. `measures` are the user's."""
    settings = plugins.choose(WorldSettings, WORLDS, recorded.world, base, "the recording's world")
    spaces, world, games = settings.spaces(), settings.build(), recorded.games
    complete(type(world), World)
    seeds, lengths = np.array([(game.seed, len(game.actions)) for game in games]).T
    turns = retrace(world, spaces, seeds, lengths, recorded.examples().actions)
    endings = turns.steps["outcome"][np.cumsum(lengths) - 1]
    strayed = ~np.isclose(turns.seen, recorded.examples().seen, atol=1e-4).all(axis=1)
    if len(broken := np.union1d(turns.steps["game"][strayed], np.flatnonzero(endings == 0))):
        raise BadInput(f"game {broken[0] + 1} is not a whole game that replays from its seed.")
    table = turns.table(spaces)
    columns = {
        "game": range(len(games)),
        "score": recorded.scores(spaces),
        "outcome": np.array(spaces.outcomes)[endings - 1],
        **dict(zip(spaces.measures, turns.measures.T, strict=True)),
    }
    for name, reference in measures.items():
        columns[name] = measure_games(plugins.load(reference, base, f"measures.{name}"), table)
    return pd.DataFrame(columns)


def agents_on_same_games(recorded: Demonstrations, results: Results) -> pd.DataFrame:
    """The rows of final.csv for the recorded games, if those were a seed's first test games."""
    dealt = [game.seed for game in recorded.games]
    same = [
        entry.labels
        for entry in results.manifest.entries
        if dealt[0] == final_game_seed(entry.run.seed, 0)
        and dealt == [final_game_seed(entry.run.seed, number) for number in range(len(dealt))]
        and _same_world(entry.arm.test_world, recorded.world)
    ]
    final = results.final[results.final["game"] < len(dealt)]
    return final.merge(pd.DataFrame(same)) if same else final[:0]


def _same_world(one: Table, other: Table) -> bool:
    """A setting that only one of them has was added to socialrl between the two."""
    first, second = flatten(one), flatten(other)
    return all(first[key] == second[key] for key in first.keys() & second.keys())
