"""Trial games, which find out what an environment does not declare.

They depend only on the environment, so every process comes to the same findings.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from socialrl.compiled.dice import nth
from socialrl.envs.families import is_stock, known_limit
from socialrl.envs.instance import Episode, Handling, Instance
from socialrl.envs.observations import Keys, pick
from socialrl.errors import BadInput

DEFAULT_TURNS = 1000
ENDLESS = 20_000  # A trial game that lasts this many turns is taken never to end.
LIMIT_NAMES = ("max_steps", "max_episode_steps", "max_episode_length", "episode_length", "horizon")
MOST_GAMES = 150
TURNS, STOCK_TURNS = 3000, 150  # In all the games that are played again.

UNSEEDED = (
    "the same seed and actions gave two different games in two copies of it ({}). Its chance must "
    "come from `self.np_random` after `super().reset(seed=seed)`, or from the global generators of "
    "`numpy.random` or `random`: not from a generator of its own, a space's `sample`, the clock "
    "or anything that copies share."
)
REMEMBERS = (
    "a game depends on the games before it ({}), so runs could not be resumed or replayed. Have "
    "`reset` clear what it keeps, or set world.fresh = true to make it anew for each game."
)

Maker = Callable[[], Any]


@dataclass(frozen=True)
class Findings:
    handling: Handling
    draws_globally: bool = False
    changing_text: frozenset[Keys] = frozenset()
    """The text that is left out although it was not always the same."""
    secretly_whole: tuple[str, ...] = ()
    """Continuous features that only ever held whole numbers, too far apart for six bins."""


def _random_actions(instance: Instance, game: int, turns: int) -> list[int]:
    # NumPy never changes this generator's numbers.
    return np.random.RandomState(game).randint(len(instance.handling.actions), size=turns).tolist()


def _play(instance: Instance, seed: int, actions: list[int]) -> Episode:
    steps = [instance.reset(seed)]
    for action in actions:
        steps.append(instance.step(action))
        if steps[-1].ended:
            break
    return Episode(seed, actions[: len(steps) - 1], steps)


def _seed_bits(make: Maker, handling: Handling) -> int:
    """The widest seeds that it takes. Those are passed on whole, so a seed keeps its meaning."""
    *wide, narrowest = 64, 63, 32, 31
    for bits in wide:
        with closing(Instance(make, replace(handling, seed_bits=bits))) as instance:
            try:
                _play(instance, 2**bits - 1, _random_actions(instance, 0, 10))
            except Exception:  # If the seed was not the cause, the next trial says what is.
                continue
        return bits
    return narrowest


def try_out(make: Maker, handling: Handling) -> Findings:
    """Raise BadInput if its games cannot be repeated, or do not keep to its spaces."""
    handling = replace(handling, seed_bits=_seed_bits(make, handling))
    if not handling.checked:
        return Findings(handling)
    layout, episodes, drawn = handling.layout, list[Episode](), False
    texts: dict[Keys, set[str]] = {keys: set() for keys in layout.left_out}
    with closing(Instance(make, handling)) as first, closing(Instance(make, handling)) as second:
        stock = is_stock(first.env)
        budget = STOCK_TURNS if stock else TURNS
        while len(episodes) < MOST_GAMES and sum(len(e.actions) for e in episodes) < budget:
            game = len(episodes)
            turns = 15 if stock else DEFAULT_TURNS
            episodes.append(_play(first, nth(0, game), _random_actions(first, game, turns)))
            drawn |= bool(first.chance and first.chance.drawn)
            for keys, seen in texts.items():
                seen.add(str(pick(first.observation, keys)))
        # The second copy has the first's history, so only stray chance can make it differ.
        for episode in episodes:
            if difference := second.difference(episode):
                raise BadInput(UNSEEDED.format(difference))
        for episode in reversed(episodes):
            if difference := second.difference(episode):
                raise BadInput(REMEMBERS.format(difference))

    values = np.array([step.values for episode in episodes for step in episode.steps])
    looks_whole = (values == np.floor(values)).all(0) & (np.ptp(values, axis=0) > 0)
    return Findings(
        replace(handling, own_chance=drawn or not stock),
        drawn,
        frozenset(keys for keys, seen in texts.items() if len(seen) > 1),
        tuple(
            feature.name
            for feature, whole in zip(layout.features, looks_whole, strict=True)
            if whole
            and not (feature.categorical or feature.name in layout.counts)
            and feature.high - feature.low > 5
        ),
    )


def find_limit(make: Maker, handling: Handling) -> tuple[int, bool]:
    """Turns to allow a game that has no registered time limit, and whether that is sure to do."""
    with closing(Instance(make, handling)) as instance:
        instance.reset(0)
        if limit := known_limit(instance.env):
            return limit, True
        named = [getattr(instance.env.unwrapped, name, None) for name in LIMIT_NAMES]
        hints = [int(hint) + 1 for hint in named if isinstance(hint, int | np.integer)]
        # Repeating one action tends to show whether a game can go on for ever.
        plans = [[action] * ENDLESS for action in range(min(4, len(handling.actions)))]
        plans += [_random_actions(instance, game, ENDLESS) for game in range(6)]
        lengths, timed_out = [], []
        for game, actions in enumerate(plans):
            instance.reset(nth(1, game))
            for turn, action in enumerate(actions, 1):
                if (step := instance.step(action)).ended:
                    lengths.append(turn)
                    timed_out += [turn] if step.truncated else []
                    break
            else:
                return max([DEFAULT_TURNS, *hints, *timed_out]), False
    longest = max(lengths)
    is_fixed = lengths.count(longest) > 2
    return max(DEFAULT_TURNS, *hints, longest if is_fixed else 2 * longest), False
