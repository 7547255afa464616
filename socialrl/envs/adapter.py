"""Our worlds as Gymnasium environments."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from socialrl import plugins
from socialrl.compiled import entry_point
from socialrl.compiled.state import export_state, import_state
from socialrl.errors import BadInput
from socialrl.worlds import PLAYING, WORLDS, WorldSettings
from socialrl.worlds.base import Playable
from socialrl.worlds.encoding import Encoder


def _advance(world: Playable, action: int, seen: np.ndarray) -> tuple[float, int, bool]:
    result = world.step(action)
    world.observe(seen)
    return result


class WorldEnv(gymnasium.Env):
    """Keyword arguments are the world's settings.

    `observation` is "inputs", the vector that our networks get, or "features", the short one
    that demonstrations hold. The bush world defaults to the first and the others to the second.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 24}

    def __init__(
        self,
        kind: str,
        render_mode: str | None = None,
        observation: str | None = None,
        **settings: Any,
    ) -> None:
        self.settings = plugins.choose(
            WorldSettings, WORLDS, {"kind": kind, **settings}, Path(), "world"
        )
        self.spaces, self.world = self.settings.spaces(), self.settings.build()
        self.advance, self.seen = entry_point(_advance, self.world), self.spaces.blank()
        if observation not in (None, "inputs", "features"):
            raise BadInput(f"observation should be 'inputs' or 'features', not {observation!r}.")
        encoded = observation == "inputs" if observation else bool(self.spaces.inputs)
        self.encoder = Encoder.new(self.spaces) if encoded else None
        self.action_space = gymnasium.spaces.Discrete(len(self.spaces.actions))
        self.observation_space = self._box()
        self.action, self.outcome = -1, PLAYING
        self.render_mode = render_mode
        self.window: Any = None
        if render_mode:
            from socialrl.drawing import painter_for

            self.painter = painter_for(self.settings)
            self.metadata = self.metadata | {"render_fps": self.painter.turns_per_second}

    def __getstate__(self) -> dict[str, Any]:
        """Compiled code, records and windows cannot be pickled, so a copy builds its own."""
        state = vars(self) | {"window": None, "encoder": self.encoder is not None}
        for name in ("advance", "painter"):
            state.pop(name, None)
        if isinstance(self.world, tuple):  # A part, as opposed to a plain Python world.
            state["world_arrays"] = export_state(state.pop("world"), "world")
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "world_arrays" in state:
            self.world = self.settings.build()
            import_state(self.world, "world", vars(self).pop("world_arrays"))
        self.advance = entry_point(_advance, self.world)
        self.encoder = Encoder.new(self.spaces) if state["encoder"] else None
        if self.render_mode:
            from socialrl.drawing import painter_for

            self.painter = painter_for(self.settings)

    def _box(self) -> gymnasium.spaces.Box:
        if self.encoder is not None:
            low, high = (0, 1) if self.spaces.inputs else (-5, 5)
            return gymnasium.spaces.Box(low, high, (self.encoder.inputs,))
        low, high, loose = np.array(
            [(f.low, f.high, not f.categorical) for f in self.spaces.features]
        ).T
        margin = 2 * (high - low) * loose  # A falling pole overshoots the usual range.
        return gymnasium.spaces.Box(
            (low - margin).astype(np.float32), (high + margin).astype(np.float32)
        )

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.world.reset(int(self.np_random.integers(2**63)) if seed is None else seed % 2**63)
        self.world.observe(self.seen)
        self.action, self.outcome = -1, PLAYING
        return self._observation(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= int(action) < len(self.spaces.actions):
            raise BadInput(f"Action {action} is not in {self.action_space}.")
        if self.outcome != PLAYING:
            raise gymnasium.error.ResetNeeded("The game has ended; call reset().")
        self.action = int(action)
        reward, self.outcome, terminal = self.advance(self.world, self.action, self.seen)
        ended = self.outcome != PLAYING
        info = {"outcome": self.spaces.outcomes[self.outcome - 1]} if ended else {}
        return self._observation(), float(reward), bool(terminal), ended and not terminal, info

    def measures(self) -> dict[str, float]:
        """The world's measures of the game that has just ended."""
        return self._named(self.spaces.measures, "measure")

    def facts(self) -> dict[str, float]:
        """What is true of the world now, whether or not the player can see it."""
        return self._named(self.spaces.facts, "reveal")

    def _named(self, names: tuple[str, ...], method: str) -> dict[str, float]:
        values = np.full(len(names), np.nan)
        if names:
            getattr(self.world, method)(values)
        return dict(zip(names, values.tolist(), strict=True))

    def _observation(self) -> np.ndarray:
        if self.render_mode == "human":
            self.render()
        return self.seen.copy() if self.encoder is None else self.encoder.dense(self.seen)

    def render(self) -> Any:
        if not self.render_mode:
            return None
        import pygame

        from socialrl.drawing import Moment
        from socialrl.drawing.window import Window

        surface = pygame.Surface((round(480 * self.painter.aspect), 480))
        state = self.painter.capture(self.world)
        self.painter.paint(surface, Moment(state, state, 1, self.action, self.outcome))
        if self.render_mode == "rgb_array":
            return pygame.surfarray.array3d(surface).swapaxes(0, 1).copy()
        self.window = self.window or Window(surface.get_size(), "Use render_mode='rgb_array'.")
        self.window.surface.blit(surface)
        self.window.show(self.painter.turns_per_second)
        pygame.event.pump()
        return None

    def close(self) -> None:
        if self.window:
            self.window.close()
        self.window = None
