"""Games as a table of turns. A world is dealt each game's seed and given its actions again."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from socialrl.compiled import Record, entry_point
from socialrl.worlds import Spaces

if TYPE_CHECKING:
    import pandas as pd


class Step(Record):
    game: int
    turn: int
    action: int
    reward: float
    outcome: int  # Of this turn.


class Turns(NamedTuple):
    steps: np.ndarray
    seen: np.ndarray
    facts: np.ndarray
    """Like `seen`, from before each turn's action."""
    measures: np.ndarray
    """A row for each game."""

    def table(self, spaces: Spaces) -> "pd.DataFrame":
        """With the columns of `Results.turns` that need no learner."""
        import pandas as pd

        steps = self.steps
        endings = np.flatnonzero(np.append(steps["turn"][1:] == 0, True))
        outcomes = np.repeat(steps["outcome"][endings], np.diff(endings, prepend=-1))
        labels = {
            "game": steps["game"],
            "turn": steps["turn"],
            "action": np.array(spaces.actions, object)[steps["action"]],
            "reward": steps["reward"],
            "outcome": np.array([None, *spaces.outcomes], object)[outcomes],
        }
        numbers = pd.DataFrame(
            np.hstack([self.seen, self.facts]), columns=[*spaces.names, *spaces.facts]
        )
        return pd.concat([pd.DataFrame(labels), numbers], axis=1)


def _retrace(
    world: Any,
    seeds: np.ndarray,
    lengths: np.ndarray,
    steps: np.ndarray,
    seen: np.ndarray,
    facts: np.ndarray,
    measures: np.ndarray,
) -> None:
    row = 0
    for game in range(len(seeds)):
        world.reset(seeds[game])
        for turn in range(lengths[game]):
            step = steps[row]
            world.observe(seen[row])
            world.reveal(facts[row])
            step.turn = turn
            step.reward, step.outcome, _ = world.step(step.action)
            row += 1
        world.measure(measures[game])


def retrace(
    world: Any,
    spaces: Spaces,
    seeds: np.ndarray,
    lengths: np.ndarray,
    actions: np.ndarray,
    first_game: int = 0,
) -> Turns:
    """`actions` are those of every game, one game after another."""
    steps = Step.array(len(actions))
    steps["action"], steps["game"] = actions, first_game + np.repeat(range(len(seeds)), lengths)
    turns = Turns(
        steps,
        np.zeros((len(steps), len(spaces.features)), np.float32),
        np.full((len(steps), len(spaces.facts)), np.nan),
        np.full((len(seeds), len(spaces.measures)), np.nan),
    )
    seeds, lengths = (np.array(column, np.int64) for column in (seeds, lengths))
    entry_point(_retrace, world)(world, seeds, lengths, *turns)
    return turns
