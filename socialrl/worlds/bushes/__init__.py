"""The bush world of Gelpi, Tang and Cunningham (2022), with further foods, walls and layouts.

Actions: up, down, left, right, eat. Each costs energy. Walls, food and wolves block the way;
    eating takes a bite from a neighbour that still has food.
Observation: the offset of each food, wolf and inner wall in sight, nearest first; the offset of
    an outer wall in sight on each axis; hunger; the distances to the nearest food and wolf.
Rewards: for each bite, and at the end for surviving, being eaten or starving.
Ending: eaten, starved, or alive after the last turn. All three are true endings.
"""

from socialrl.worlds.bushes.foods import FoodSettings
from socialrl.worlds.bushes.grid import DOWN, DX, DY, EAT, LEFT, RIGHT, UP
from socialrl.worlds.bushes.rules import EATEN, STARVED, SURVIVED, Bushes
from socialrl.worlds.bushes.settings import BushRewards, BushSettings

__all__ = [
    "DOWN",
    "DX",
    "DY",
    "EAT",
    "EATEN",
    "LEFT",
    "RIGHT",
    "STARVED",
    "SURVIVED",
    "UP",
    "BushRewards",
    "BushSettings",
    "Bushes",
    "FoodSettings",
]
