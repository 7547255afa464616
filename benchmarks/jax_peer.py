"""The main job in JAX, for timing against: python benchmarks/jax_peer.py [GAMES] [UNITS] [SEED]

The world, network and schedule are those of benchmarks/peer.toml. Whole blocks of games are one
compiled program, which is as fast as we could make JAX on one core. The last line is the
seconds taken, compilation left out, and the last test's score.
"""

import os
import sys
import time
from typing import Any, NamedTuple

os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512 "
    "--xla_cpu_enable_fast_math=true "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000"
)

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

SIDE, SIGHT, TURNS, EAT = 10, 4, 50, 4
UNITS = int(sys.argv[2]) if sys.argv[2:] else 32
SEED = int(sys.argv[3]) if sys.argv[3:] else 0
WINDOW, BATCH, REPLAY, TARGET_EVERY = 5, 32, 5000, 500
TEST_EVERY, TEST_GAMES, TEST_LANES = 1000, 900, 60
MARKS, HUNGER, BIAS = 5, 180, 181  # One-hot inputs per observation, and two more weight rows.
ACTION, REWARD = MARKS + 1, MARKS + 2  # A replay row: marks, energy, action, ten times the reward.
OPTIMISER = optax.adam(1e-3)


class Thing(NamedTuple):
    x: Array
    y: Array
    energy: Array


def unpack(state: Array) -> list[Thing]:
    """The forager, two bushes and the wolf. One flat array is quicker to carry through loops."""
    return [Thing(state[k], state[k + 1], state[k + 2]) for k in range(0, 12, 3)]


def deal(key: Array, games: int, energy: int | None = None) -> Array:
    place_key, energy_key, wolf_key = jax.random.split(key, 3)
    cells: list[Array] = []
    for taken, draw_key in enumerate(jax.random.split(place_key, 4)):
        cell = jax.random.randint(draw_key, (games,), 0, SIDE**2 - taken)
        for earlier in jnp.sort(jnp.stack(cells), 0) if cells else ():
            cell += cell >= earlier
        cells.append(cell)
    start = jax.random.randint(energy_key, (games,), energy or 15, (energy or 100) + 1)
    full, wolf = jnp.full(games, 50), jax.random.randint(wolf_key, (games,), 0, 2)
    things = zip(cells, (start, full, full, wolf), strict=True)
    return jnp.stack([v for cell, own in things for v in (cell % SIDE, cell // SIDE, own)], 1)


def observe(state: Array) -> Array:
    me, *others = unpack(state)
    marks = []
    for thing, first in zip(others, (0, 0, 81), strict=True):
        dx, dy = thing.x - me.x, thing.y - me.y
        seen = (thing.energy > 0) & (jnp.maximum(abs(dx), abs(dy)) <= SIGHT)
        marks.append(jnp.where(seen, first + 9 * (dy + SIGHT) + dx + SIGHT, -1))
    for at, first in ((me.x, 162), (me.y, 171)):
        marks.append(
            first + SIGHT + jnp.where(at < SIGHT, -at - 1, (SIDE - at) * (SIDE - at <= SIGHT))
        )
    return jnp.stack([*marks, me.energy])


def moved(thing: Thing, action: Any) -> Thing:
    return Thing(
        thing.x + (action == 3) - (action == 2),
        thing.y + (action == 1) - (action == 0),
        thing.energy,
    )


def apart(a: Thing, b: Thing) -> Array:
    return abs(a.x - b.x) + abs(a.y - b.y)


def step(state: Array, action: Array, turn: Array, luck: Array) -> tuple[Array, Array, Array]:
    me, first, second, wolf = unpack(state)

    def is_open(at: Thing) -> Array:
        on_grid = (jnp.minimum(at.x, at.y) >= 0) & (jnp.maximum(at.x, at.y) < SIDE)
        return on_grid & (apart(at, first) > 0) & (apart(at, second) > 0)

    goal, hunted = moved(me, action), wolf.energy > 0
    me = moved(me, jnp.where(is_open(goal) & ~(hunted & (apart(goal, wolf) == 0)), action, EAT))
    bites = [
        (action == EAT) & (bush.energy > 0) & (apart(bush, me) == 1) for bush in (first, second)
    ]
    bites[1] &= ~bites[0]
    ate = bites[0] | bites[1]
    me = me._replace(energy=jnp.minimum(100, me.energy - 1 + 10 * ate))

    best = BLOCKED = 1 << 20
    for move in range(4):  # Ranked by distance, then by luck; the low bits keep the move.
        rank = 16 * apart(moved(wolf, move), me) + 4 * ((move + (luck >> 1)) & 3) + move
        best = jnp.minimum(best, jnp.where(is_open(moved(wolf, move)), rank, BLOCKED))
    wolf = moved(wolf, jnp.where(hunted & (luck & 1 == 1) & (best < BLOCKED), best & 3, EAT))

    dead = (hunted & (apart(wolf, me) == 0)) | (me.energy <= 0)
    ended = dead | (turn == TURNS - 1)
    bushes = [
        v
        for bush, bite in zip((first, second), bites, strict=True)
        for v in (bush.x, bush.y, bush.energy - 10 * bite)
    ]
    return jnp.stack([*me, *bushes, *wolf]), ate + 10 * ended - 20 * dead, ended


def hunger(seen: Array) -> Array:
    return 1 - 0.01 * seen[..., MARKS : MARKS + 1].astype(jnp.float32)


@jax.custom_vjp
def embed(rows: Array, seen: Array) -> Array:
    summed = rows[BIAS] + hunger(seen) * rows[HUNGER]
    for k in range(MARKS):
        row = rows.at[jnp.maximum(seen[..., k], 0)].get(mode="promise_in_bounds")
        summed += jnp.where(seen[..., k : k + 1] >= 0, row, 0)
    return summed


def embed_backward(seen: Array, slopes: Array) -> tuple[Array, None]:
    """One array takes every scatter; automatic differentiation would make one for each."""
    seen, slopes = seen.reshape(-1, seen.shape[-1]), slopes.reshape(-1, 4 * UNITS)
    dense = jnp.stack([hunger(seen)[:, 0], jnp.ones(len(seen))]) @ slopes
    rows = jnp.concatenate([jnp.zeros((HUNGER, 4 * UNITS)), dense])
    for k in range(MARKS):
        rows = rows.at[jnp.where(seen[:, k] < 0, BIAS + 1, seen[:, k])].add(slopes, mode="drop")
    return rows, None


embed.defvjp(lambda rows, seen: (embed(rows, seen), seen), embed_backward)


def remember(gates: Array, cell: Any) -> tuple[Array, Array]:
    i, f, g, o = jnp.split(gates, 4, -1)
    i, f, o = (0.5 + 0.5 * jnp.tanh(0.5 * gate) for gate in (i, f, o))
    cell = f * cell + i * jnp.tanh(g)
    return o * jnp.tanh(cell), cell


def act(weights: Any, seen: Array, hidden: Array, cell: Array) -> tuple[Array, Array, Array]:
    hidden, cell = remember(embed(weights["input"], seen) + hidden @ weights["recurrent"], cell)
    q = hidden @ weights["head"] + weights["head bias"]
    action, most = jnp.int32(0), q[0]
    for other in range(1, 5):  # `argmax` would keep XLA from fusing the game into one loop.
        action, most = jnp.where(q[other] > most, other, action), jnp.maximum(most, q[other])
    return action, hidden, cell


def play(weights: Any, state: Array, luck: Array, epsilon: Array) -> tuple[Array, Array]:
    def turn(carry: Any) -> Any:
        _, t, rows, state, hidden, cell = carry
        action, hidden, cell = act(weights, seen := observe(state), hidden, cell)
        action = jnp.where(luck[t] >> 16 < epsilon, (luck[t] >> 3 & 8191) % 5, action)
        state, reward, ended = step(state, action, t, luck[t])
        row = jnp.concatenate([seen, jnp.stack([action, reward])])
        return ended, t + 1, lax.dynamic_update_index_in_dim(rows, row, t, 0), state, hidden, cell

    start = (
        False,
        jnp.int32(0),
        jnp.zeros((TURNS, REWARD + 1), jnp.int32),
        state,
        *[jnp.zeros(UNITS)] * 2,
    )
    _, length, rows, *_ = lax.while_loop(lambda carry: ~carry[0], turn, start)
    return rows, length


def last_q(weights: Any, windows: Array) -> Array:
    first, *later = jnp.unstack(embed(weights["input"], windows))
    hidden, cell = remember(first, 0.0)
    for gates in later:
        hidden, cell = remember(gates + hidden @ weights["recurrent"], cell)
    return hidden @ weights["head"] + weights["head bias"]


class Agent(NamedTuple):
    weights: Any
    adam: Any
    replay: Array
    lengths: Array


def update(agent: Agent, target: Any, games: Array, luck: Array) -> Agent:
    game = luck[:BATCH] % jnp.minimum(games, REPLAY)
    turn = luck[BATCH:] % agent.lengths[game]
    turns = jnp.clip(turn + jnp.arange(1 - WINDOW, 2)[:, None], 0, TURNS - 1)
    rows = agent.replay[game, turns].astype(jnp.int32)
    future = jnp.where(turn < agent.lengths[game] - 1, last_q(target, rows[1:]).max(1), 0)
    goal, taken = 0.1 * rows[-2, :, REWARD] + 0.95 * future, jax.nn.one_hot(rows[-2, :, ACTION], 5)
    slopes = jax.grad(
        lambda w: optax.huber_loss((last_q(w, rows[:-1]) * taken).sum(1), goal).mean()
    )
    changes, adam = OPTIMISER.update(slopes(agent.weights), agent.adam)
    return agent._replace(weights=optax.apply_updates(agent.weights, changes), adam=adam)


def random_bits(key: Array, shape: tuple[int, ...]) -> Array:
    return (jax.random.bits(key, shape, jnp.uint32) >> 1).astype(jnp.int32)


def test(weights: Any, key: Array) -> Array:
    """Many games at once; a lane whose game ends takes the next one."""
    deal_key, luck_key = jax.random.split(key)
    starts, luck = deal(deal_key, TEST_GAMES, 15), random_bits(luck_key, (TEST_GAMES, TURNS))

    def turn(carry: Any) -> Any:
        game, dealt, turns, t, state, *memory = carry
        action, *memory = jax.vmap(act, (None, 0, 0, 0))(weights, jax.vmap(observe)(state), *memory)
        state, _, ended = jax.vmap(step)(
            state, action, t, luck[jnp.minimum(game, TEST_GAMES - 1), t]
        )
        turns += (game < TEST_GAMES).sum()
        game = jnp.where(ended, dealt + jnp.cumsum(ended) - 1, game)
        state = jnp.where(ended[:, None], starts[jnp.minimum(game, TEST_GAMES - 1)], state)
        memory = [jnp.where(ended[:, None], 0, half) for half in memory]
        return game, dealt + ended.sum(), turns, jnp.where(ended, 0, t + 1), state, *memory

    lanes, blank = jnp.arange(TEST_LANES), jnp.zeros((TEST_LANES, UNITS))
    start = lanes, jnp.int32(TEST_LANES), jnp.int32(0), 0 * lanes, starts[:TEST_LANES], blank, blank
    return lax.while_loop(lambda carry: (carry[0] < TEST_GAMES).any(), turn, start)[2] / TEST_GAMES


def train_and_test(agent: Agent, first: Array) -> tuple[Agent, Array]:
    def until_target_copy(agent: Agent, games: Any) -> tuple[Agent, None]:
        target = agent.weights

        def one_game(agent: Agent, game: Any) -> tuple[Agent, None]:
            number, state, luck = game
            epsilon = (2**15 * jnp.maximum(0.05, 1 - 0.95 * number / 20_000)).astype(jnp.int32)
            rows, length = play(agent.weights, state, luck[:TURNS], epsilon)
            replay = lax.dynamic_update_index_in_dim(
                agent.replay, rows.astype(jnp.int16), number % REPLAY, 0
            )
            lengths = lax.dynamic_update_index_in_dim(agent.lengths, length, number % REPLAY, 0)
            return update(
                agent._replace(replay=replay, lengths=lengths), target, number + 1, luck[TURNS:]
            ), None

        return lax.scan(one_game, agent, games)

    key = jax.random.fold_in(jax.random.key(2 * SEED + 1), first)
    deal_key, luck_key, test_key = jax.random.split(key, 3)
    games = (
        first + jnp.arange(TEST_EVERY),
        deal(deal_key, TEST_EVERY),
        random_bits(luck_key, (TEST_EVERY, TURNS + 2 * BATCH)),
    )
    stretches = jax.tree.map(
        lambda column: column.reshape(-1, TARGET_EVERY, *column.shape[1:]), games
    )
    agent, _ = lax.scan(until_target_copy, agent, stretches)
    return agent, test(agent.weights, test_key)


def main(games: int) -> None:
    shapes = {
        "input": (BIAS + 1, 4 * UNITS),
        "recurrent": (UNITS, 4 * UNITS),
        "head": (UNITS, 5),
        "head bias": (5,),
    }
    keys, reach = jax.random.split(jax.random.key(2 * SEED), 4), UNITS**-0.5
    weights = {
        name: jax.random.uniform(key, shapes[name], minval=-reach, maxval=reach)
        for name, key in zip(shapes, keys, strict=True)
    }
    agent = Agent(
        weights,
        OPTIMISER.init(weights),
        jnp.zeros((REPLAY, TURNS, REWARD + 1), jnp.int16),
        jnp.ones(REPLAY, jnp.int32),
    )
    block = jax.jit(train_and_test, donate_argnums=0).lower(agent, jnp.int32(0)).compile()
    began = time.perf_counter()
    for first in range(0, games, TEST_EVERY):
        agent, score = jax.block_until_ready(block(agent, jnp.int32(first)))
    print(f"{time.perf_counter() - began:.2f} {score:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
