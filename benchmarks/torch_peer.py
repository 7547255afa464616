"""The main job in plain PyTorch: python benchmarks/torch_peer.py [GAMES] [UNITS] [SEED]

It trains `gru.py` as a researcher would, on our Gymnasium world, with the settings of peer.toml.
Test games are played as one batch. The last line is the seconds taken and the last test's score.
"""

import sys
import time
from copy import deepcopy

import gymnasium
import numpy as np
import torch
from gru import Gru

import socialrl  # noqa: F401  (It registers the world.)

INPUTS, ACTIONS, TURNS = 181, 5, 50
UNITS = int(sys.argv[2]) if sys.argv[2:] else 32
SEED = int(sys.argv[3]) if sys.argv[3:] else 0
WINDOW, BATCH, REPLAY, TARGET_EVERY, DISCOUNT = 5, 32, 5000, 500, 0.95
TEST_EVERY, TEST_GAMES = 1000, 900


def new_world(**settings: int) -> gymnasium.Env:
    rewards = {"eat": 0.1, "survive": 1, "eaten": -1, "starve": -1}
    return gymnasium.make("socialrl/Bushes-v0", rewards=rewards, **settings).unwrapped


class Agent:
    def __init__(self) -> None:
        self.online, self.rng = Gru(INPUTS, UNITS, ACTIONS), np.random.default_rng(SEED)
        self.target = deepcopy(self.online)
        self.optimiser = torch.optim.Adam(self.online.parameters(), 1e-3, fused=True)
        self.observations = np.zeros((REPLAY, TURNS + 1, INPUTS), np.float32)
        self.actions = np.zeros((REPLAY, TURNS), np.int64)
        self.rewards = np.zeros((REPLAY, TURNS), np.float32)
        self.lengths = np.zeros(REPLAY, np.int64)

    @torch.inference_mode()
    def play(self, world: gymnasium.Env, row: int, epsilon: float) -> None:
        observations, memory = self.observations[row], None
        observations[0], _ = world.reset()
        for turn in range(TURNS):
            q, memory = self.online(torch.from_numpy(observations[None, None, turn]), memory)
            explores = self.rng.random() < epsilon
            action = int(self.rng.integers(ACTIONS) if explores else q.argmax())
            observations[turn + 1], reward, has_ended, _, _ = world.step(action)
            self.actions[row, turn], self.rewards[row, turn] = action, reward
            if has_ended:
                break
        self.lengths[row] = turn + 1

    def update(self, games_kept: int) -> None:
        rows = self.rng.integers(games_kept, size=BATCH)
        turns = self.rng.integers(self.lengths[rows])
        steps = (turns + np.arange(1 - WINDOW, 2)[:, None]).clip(0)
        windows = torch.from_numpy(self.observations[rows, steps])
        with torch.inference_mode():
            next_values = self.target(windows[1:], None)[0][-1].amax(1).numpy()
        goes_on = turns + 1 < self.lengths[rows]
        td_target = torch.from_numpy(self.rewards[rows, turns] + DISCOUNT * goes_on * next_values)
        q = self.online(windows[:-1], None)[0][-1, np.arange(BATCH), self.actions[rows, turns]]
        torch.nn.functional.huber_loss(q, td_target.float()).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()

    @torch.inference_mode()
    def test(self, worlds: list[gymnasium.Env]) -> float:
        observations, memory = np.array([world.reset()[0] for world in worlds]), None
        has_ended, turns = [False] * len(worlds), 0
        while not all(has_ended):
            q, memory = self.online(torch.from_numpy(observations[None]), memory)
            for game, action in enumerate(q[0].argmax(1).tolist()):
                if not has_ended[game]:
                    observations[game], _, has_ended[game], _, _ = worlds[game].step(action)
                    turns += 1
        return turns / len(worlds)


def main(games: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    agent, world = Agent(), new_world()
    test_worlds = [new_world(start_energy=15) for _ in range(TEST_GAMES)]
    agent.play(world, 0, 1)  # The world compiles.
    began = time.perf_counter()
    for game in range(games):
        agent.play(world, game % REPLAY, max(0.05, 1 - 0.95 * game / (games / 10)))
        agent.update(min(game + 1, REPLAY))
        if (game + 1) % TARGET_EVERY == 0:
            agent.target.load_state_dict(agent.online.state_dict())
        if (game + 1) % TEST_EVERY == 0:
            score = agent.test(test_worlds)
    print(f"{time.perf_counter() - began:.2f} {score:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
