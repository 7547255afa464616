"""Demonstrations to and from Minari's local datasets."""

import inspect
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from socialrl import plugins
from socialrl.envs import GYMNASIUM_IDS, minari_episodes
from socialrl.envs.actions import action_name, list_actions
from socialrl.envs.external import GymnasiumSettings
from socialrl.envs.families import PACKAGES
from socialrl.envs.observations import Layout
from socialrl.errors import BadInput
from socialrl.settings import Table
from socialrl.teachers.demonstrations import NO_SEED, Demonstrations, Game
from socialrl.worlds import PLAYING, WORLDS, WorldSettings

HARMLESS_WRAPPERS = (
    "DataCollector",
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
)
REPLAYED_EPISODES = 50
REPLAYED_TURNS = 20  # Later, physics can magnify the rounding of another machine.


def _minari() -> Any:
    try:
        import minari
    except ImportError:
        raise BadInput(
            "This needs the minari extra. In socialrl's folder: pip install '.[minari]'"
        ) from None
    return minari


def _environment(world: WorldSettings) -> tuple[Any, Layout]:
    if isinstance(world, GymnasiumSettings):
        return world.make(), world.survey().findings.handling.layout
    name = GYMNASIUM_IDS.get(world.kind, GYMNASIUM_IDS["bushes"])  # `kind` picks the world.
    env = gymnasium.make(name, observation="features", **world.dump())
    return env, Layout(env, bound=1, exact=False, characters=False)


def export_dataset(recorded: Demonstrations, dataset_id: str) -> None:
    minari = _minari()
    world = plugins.choose(WorldSettings, WORLDS, recorded.world, Path(), "world")
    env, layout = _environment(world)
    actions, episodes = list_actions(env.action_space), []
    for game in recorded.games:
        seed = None if game.seed == NO_SEED else game.seed
        if seed is not None and isinstance(world, GymnasiumSettings):
            seed = world.survey().findings.handling.narrow(seed)
        is_last = np.arange(len(game.actions)) == len(game.actions) - 1
        episodes.append(
            minari.data_collector.EpisodeBuffer(
                seed=seed,
                observations=minari_episodes.observations(env.observation_space, layout, game.seen),
                actions=minari_episodes.stack(env.action_space, [actions[a] for a in game.actions]),
                rewards=game.rewards,
                terminations=is_last & game.terminal,
                truncations=is_last & (not game.terminal),
            )
        )
    create = minari.create_dataset_from_buffers
    options = {
        "algorithm_name": recorded.demonstrator,
        "observation_space": minari_episodes.without_text(env.observation_space),
    }
    if "jpeg_encoding" in inspect.signature(create).parameters:
        options["jpeg_encoding"] = False
    try:
        with warnings.catch_warnings(action="ignore"):  # It asks for an author, a link and so on.
            create(dataset_id, episodes, env, **options)
    except (ValueError, TypeError) as error:
        raise BadInput(
            f"Minari refused {dataset_id!r} (ids look like bushes/expert-v0): {error}"
        ) from None


def import_dataset(dataset_id: str) -> Demonstrations:
    try:
        dataset = _minari().load_dataset(dataset_id)
    except FileNotFoundError as error:
        raise BadInput(str(error)) from None
    try:
        world = _world(dataset.env_spec)
        games = _games(dataset, world)
    except BadInput as error:
        raise BadInput(f"{dataset_id}: {error}") from None
    return Demonstrations.of(world, f"Minari dataset {dataset_id}", games)


def _world(spec: Any) -> WorldSettings:
    """The world that plays as the dataset's environment did."""
    if spec is None:
        raise BadInput("it does not say which environment it was recorded in.")
    is_ours = spec.id in GYMNASIUM_IDS.values()
    world = _our_world(spec) if is_ours else _other_world(spec)
    with closing(_environment(world)[0]) as env:
        built_in = [(wrapper.name, wrapper.kwargs) for wrapper in env.spec.additional_wrappers]
    for wrapper in spec.additional_wrappers:
        if (wrapper.name, wrapper.kwargs) in built_in:
            built_in.remove((wrapper.name, wrapper.kwargs))
        elif wrapper.name not in HARMLESS_WRAPPERS:
            raise BadInput(
                f"it was recorded through the wrapper {wrapper.name}, so its games would mean "
                f"something else in {spec.id}. Collect it without the wrapper, or register the "
                "wrapped environment under an id of its own and collect from that."
            )
    return world


def _our_world(spec: Any) -> WorldSettings:
    table = {key: value for key, value in spec.kwargs.items() if value is not None}
    table.pop("render_mode", None)
    observation = table.pop("observation", None)
    world = plugins.choose(WorldSettings, WORLDS, table, Path(), "world")
    spaces = world.spaces()
    if observation == "inputs" or (observation is None and spaces.inputs):
        raise BadInput(
            f"it holds observation='inputs', not {spec.id}'s features. "
            "Collect it with observation='features'."
        )
    if spec.max_episode_steps and spec.max_episode_steps < spaces.max_turns:
        raise BadInput(
            f"it was recorded with the time limit max_episode_steps={spec.max_episode_steps}, "
            f"which this world does not have. Collect it with turns={spec.max_episode_steps}."
        )
    return world


def _other_world(spec: Any) -> WorldSettings:
    name = spec.id
    package = str(spec.entry_point).partition(":")[0].partition(".")[0]
    if name not in gymnasium.registry or package in PACKAGES:
        name = f"{package}:{name}"  # Importing the package registers it.
        try:
            __import__(package)
        except ImportError as error:
            raise BadInput(f"its environment, {spec.id}, cannot be imported: {error}.") from None
    if (registered := gymnasium.registry.get(spec.id)) is None:
        raise BadInput(f"importing {package} does not register its environment, {spec.id}.")
    options = {
        key: value
        for key, value in spec.kwargs.items()
        if key != "render_mode" and (value is not None or registered.kwargs.get(key) is not None)
    }
    table: Table = {"kind": "gymnasium", "id": name, "options": options}
    if spec.max_episode_steps is None and registered.max_episode_steps:
        options["max_episode_steps"] = -1  # Gymnasium's way to remove a time limit.
    elif spec.max_episode_steps != registered.max_episode_steps:
        table["turns"] = spec.max_episode_steps
    return plugins.choose(WorldSettings, WORLDS, table, Path(), "world")


def _games(dataset: Any, world: WorldSettings) -> list[Game]:
    env, layout = _environment(world)
    env.close()
    minari_episodes.require_same_spaces(dataset, env)
    numbers = {action_name(action): k for k, action in enumerate(list_actions(env.action_space))}
    is_foreign = isinstance(world, GymnasiumSettings)
    # What the global generators held when such a game was recorded is not in the dataset.
    repeats = not (isinstance(world, GymnasiumSettings) and world.survey().findings.draws_globally)
    live, games = world.build(), list[Game]()
    details = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, detail in zip(dataset.iterate_episodes(), details, strict=True):
        try:
            seen, actions = minari_episodes.read(
                episode, layout, env.action_space, numbers, is_foreign
            )
            seed = _stored_seed(detail.get("seed"), is_foreign)
            game = Game(seed, seen, actions, episode.rewards, bool(episode.terminations[-1]))
            if options := set(detail.get("options") or ()) - {"minari_autoseed"}:
                raise BadInput(
                    f"it was reset with options ({', '.join(sorted(options))}), which a study "
                    "cannot pass. Make them arguments of the environment."
                )
            if repeats and seed != NO_SEED and len(games) < REPLAYED_EPISODES:
                _require_replay(game, live, world.spaces().names)
        except BadInput as error:
            raise BadInput(f"episode {episode.id}: {error}") from None
        games.append(game)
    if not games:
        raise BadInput("it has no episodes.")
    return games


def _stored_seed(seed: int | None, is_foreign: bool) -> int:
    """Minari's seeds have 64 bits, which our int64 holds by wrapping round to negative numbers."""
    if seed is None:
        return NO_SEED
    if not is_foreign:
        return int(seed) % 2**63  # As our own environments do.
    if not 0 <= seed < 2**64 - 1:
        raise BadInput(f"its seed is {seed}, and a demonstrations file holds 0 to {2**64 - 2}.")
    return int(seed) - 2**64 if seed >= 2**63 else int(seed)


def _require_replay(game: Game, world: Any, names: list[str]) -> None:
    """Catch changes that the dataset does not mention, such as a callback that rescaled it."""

    def refuse(what: str, recorded: float, played: float) -> None:
        raise BadInput(
            f"{what} is {recorded:g}, but its seed and actions give {played:g}. The data were "
            "changed after the environment made them, or come from another version of it."
        )

    seen, outcome = np.zeros_like(game.seen[0]), PLAYING
    world.reset(game.seed)
    for turn, recorded in enumerate(game.seen):
        if turn:
            reward, outcome, _ = world.step(int(game.actions[turn - 1]))
            if not np.isclose(reward, game.rewards[turn - 1], atol=1e-4):
                refuse(f"the reward of step {turn}", game.rewards[turn - 1], reward)
        world.observe(seen)
        if not (alike := np.isclose(seen, recorded, atol=1e-4)).all():
            k = int(alike.argmin())
            refuse(f"{names[k]} after {turn} steps", recorded[k], seen[k])
        if outcome != PLAYING or turn == REPLAYED_TURNS:
            return
