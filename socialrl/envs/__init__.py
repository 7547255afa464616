"""Gymnasium adapters, in both directions."""

GYMNASIUM_IDS = {
    "bushes": "socialrl/Bushes-v0",
    "cartpole": "socialrl/CartPole-v0",
    "platformer": "socialrl/Platformer-v0",
}
