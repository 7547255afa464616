"""The pygame window: playback and play by keyboard, with no rules of its own."""
