"""The pygame window: playback and play by keyboard, with no rules of its own."""

import socialrl.drawing  # noqa: F401  (It imports pygame without the greeting.)
