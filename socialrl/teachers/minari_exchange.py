"""Demonstrations to and from Minari's local datasets."""

import warnings
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from socialrl import plugins
from socialrl.envs import GYMNASIUM_IDS
from socialrl.envs.external import GymnasiumSettings, as_features
from socialrl.errors import BadInput
from socialrl.teachers.demonstrations import NO_SEED, Demonstrations, Game
from socialrl.worlds import WORLDS, WorldSettings


def _minari() -> Any:
    try:
        import minari
    except ImportError:
        raise BadInput(
            "This needs the minari extra. In socialrl's folder: pip install '.[minari]'"
        ) from None
    return minari


def _observations(space: Any, seen: np.ndarray) -> np.ndarray:
    if not isinstance(space, gymnasium.spaces.Box | gymnasium.spaces.Discrete):
        raise BadInput(f"Only Box and Discrete observations pass to and from Minari, not {space}.")
    return seen.reshape(len(seen), *space.shape or ()).astype(space.dtype)


def export_dataset(recorded: Demonstrations, dataset_id: str) -> None:
    minari = _minari()
    world = plugins.choose(WorldSettings, WORLDS, recorded.world, Path(), "world")
    if isinstance(world, GymnasiumSettings):
        env = world.make()
    else:
        name = GYMNASIUM_IDS.get(world.kind, GYMNASIUM_IDS["bushes"])  # `kind` picks the world.
        env = gymnasium.make(name, observation="features", **recorded.world)
    episodes = []
    for game in recorded.games:
        is_last = np.arange(len(game.actions)) == len(game.actions) - 1
        episodes.append(
            minari.data_collector.EpisodeBuffer(
                seed=None if game.seed == NO_SEED else game.seed,
                observations=_observations(env.observation_space, game.seen),
                actions=game.actions + env.action_space.start,
                rewards=game.rewards,
                terminations=is_last & game.terminal,
                truncations=is_last & (not game.terminal),
            )
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # It asks for an author, a link and so on.
            minari.create_dataset_from_buffers(
                dataset_id, episodes, env, algorithm_name=recorded.demonstrator
            )
    except (ValueError, TypeError) as error:
        raise BadInput(
            f"Minari refused {dataset_id!r} (ids look like bushes/expert-v0): {error}"
        ) from None


def import_dataset(dataset_id: str) -> Demonstrations:
    try:
        dataset = _minari().load_dataset(dataset_id)
    except FileNotFoundError as error:
        raise BadInput(str(error)) from None
    if (spec := dataset.env_spec) is None:
        raise BadInput(f"{dataset_id} does not say which environment it was recorded in.")
    options = {
        key: value
        for key, value in spec.kwargs.items()
        if key != "render_mode" and value is not None
    }
    if spec.id in GYMNASIUM_IDS.values():
        options.pop("observation", None)
        table = options
    else:
        table = {"kind": "gymnasium", "id": spec.id, "options": options}
    world = plugins.choose(WorldSettings, WORLDS, table, Path(), "world")
    space, games = dataset.observation_space, []
    details = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, detail in zip(dataset.iterate_episodes(), details, strict=True):
        seen = np.array(
            [as_features(space, row) for row in _observations(space, episode.observations)],
            np.float32,
        )
        if seen.shape[1] != len(world.spaces().features):
            raise BadInput(
                f"{dataset_id} does not hold {spec.id}'s features. "
                "Collect it with observation='features'."
            )
        seed = detail.get("seed")
        seed = NO_SEED if seed is None or seed >= 2**63 else int(seed)
        actions = episode.actions - dataset.action_space.start
        games.append(Game(seed, seen, actions, episode.rewards, bool(episode.terminations[-1])))
    if not games:
        raise BadInput(f"{dataset_id} has no episodes.")
    return Demonstrations.of(world, f"Minari dataset {dataset_id}", games)
