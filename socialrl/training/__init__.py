"""One run: its settings, the game loop, test games and checkpoints."""
