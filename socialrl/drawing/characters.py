"""The forager, who is also the platformer's hero; the wolf; further foods; and walls."""

from socialrl.drawing.base import Pen

INK, SKIN, SHADOW = "#2b2430", "#f6cfa6", (20, 40, 20, 60)


def forager(pen: Pen, mood: str = "calm", coat: str = "#2f6fde", stride: int = 0) -> None:
    """Faces right. The mood is calm, eating or spent."""
    for x, lift in ((0.40 - 0.05 * stride, 0), (0.60 + 0.05 * stride, 0.02 * stride)):
        pen.oval("#5a3a22", x, 0.93 - lift, 0.09, 0.055)
    pen.box("#b47b3c", 0.17, 0.55, 0.2, 0.27, 0.05)  # A basket on the back.
    pen.oval("#e0314b", 0.24, 0.55, 0.045)
    pen.box(coat, 0.3, 0.54, 0.41, 0.36, 0.13)
    pen.oval(SKIN, 0.72, 0.6 if mood == "eating" else 0.73, 0.055)
    pen.oval("#6b3f22", 0.48, 0.38, 0.23, 0.21)
    pen.oval(SKIN, 0.53, 0.4, 0.21, 0.2)
    pen.oval("#f2a08e", 0.43, 0.47, 0.04, 0.028)
    for x in (0.5, 0.65):
        pen.oval(
            INK, x, 0.4, 0.036 if mood == "spent" else 0.025, 0.01 if mood == "spent" else 0.036
        )
    pen.oval("#9c3b3b", 0.58, 0.5, 0.04, 0.04 if mood == "eating" else 0.014)
    pen.oval("#d99a2b", 0.5, 0.25, 0.37, 0.075)  # A straw hat.
    pen.box("#f3c24f", 0.31, 0.05, 0.38, 0.22, 0.1)
    pen.box("#d9472b", 0.31, 0.19, 0.38, 0.045)
    pen.oval("#f3c24f", 0.5, 0.265, 0.3, 0.035)


def wolf(pen: Pen) -> None:
    """Faces right."""
    dark, fur, pale = "#3f4553", "#656d7e", "#dde1e8"
    pen.shape(dark, (0.2, 0.56), (0.07, 0.27), (0.0, 0.45), (0.04, 0.62), (0.18, 0.7))
    pen.shape(pale, (0.07, 0.27), (0.02, 0.4), (0.12, 0.39))
    for x, colour in ((0.27, dark), (0.58, dark), (0.17, fur), (0.47, fur)):
        pen.box(colour, x, 0.68, 0.09, 0.27, 0.04)
    pen.oval(fur, 0.4, 0.63, 0.28, 0.17)
    pen.shape(pale, (0.52, 0.5), (0.74, 0.5), (0.68, 0.68), (0.6, 0.78), (0.54, 0.66))
    for x, colour in ((0.72, dark), (0.53, fur)):
        pen.shape(colour, (x - 0.07, 0.33), (x - 0.02, 0.05), (x + 0.11, 0.28))
    pen.shape("#d8a0a4", (0.5, 0.28), (0.52, 0.14), (0.58, 0.27))
    pen.oval(fur, 0.63, 0.41, 0.2, 0.18)
    pen.shape(fur, (0.48, 0.34), (0.36, 0.5), (0.56, 0.57))
    pen.shape(pale, (0.62, 0.48), (0.95, 0.47), (0.9, 0.58), (0.68, 0.6))
    pen.shape(fur, (0.7, 0.33), (0.97, 0.42), (0.95, 0.49), (0.66, 0.49))
    pen.shape("#7c2230", (0.7, 0.52), (0.94, 0.5), (0.91, 0.55))
    for x in (0.8, 0.87):
        pen.shape("white", (x, 0.505), (x + 0.045, 0.5), (x + 0.02, 0.56))
    pen.oval(INK, 0.955, 0.435, 0.04, 0.035)
    pen.shape("#ffd23f", (0.62, 0.33), (0.75, 0.38), (0.7, 0.42), (0.63, 0.4))
    pen.oval(INK, 0.69, 0.385, 0.018, 0.026)


def shadow(pen: Pen) -> None:
    pen.oval(SHADOW, 0.5, 0.92, 0.36, 0.075)


def plum(pen: Pen) -> None:
    pen.box("#6b4423", 0.44, 0.55, 0.13, 0.39, 0.03)
    for x, y, radius in ((0.27, 0.44, 0.21), (0.73, 0.44, 0.21), (0.5, 0.31, 0.27)):
        pen.oval("#2c7a6b", x, y, radius)
    for x, y in ((0.25, 0.48), (0.5, 0.22), (0.52, 0.47), (0.76, 0.43)):
        pen.oval("#e9d5ff", x, y, 0.112)
        pen.oval("#7b2fc4", x, y, 0.1)
        pen.oval("#d3b0f7", x - 0.035, y - 0.035, 0.025)


def pumpkin(pen: Pen) -> None:
    pen.box("#3d6b2a", 0.46, 0.22, 0.09, 0.18, 0.03)
    pen.oval("#4f9a3c", 0.65, 0.31, 0.12, 0.05)
    for x, width in ((0.31, 0.2), (0.69, 0.2), (0.5, 0.17)):
        pen.oval("#b5500c", x, 0.63, width + 0.018, 0.29)
        pen.oval("#f58a1f", x, 0.625, width, 0.27)


def corn(pen: Pen) -> None:
    pen.oval("#b98a0c", 0.5, 0.45, 0.18, 0.37)
    for row in range(7):
        for x in (0.41, 0.5, 0.59) if row else (0.455, 0.545):
            pen.oval("#ffdd3c", x, 0.17 + 0.085 * row, 0.043)
    pen.shape("#2f7d32", (0.13, 0.38), (0.42, 0.6), (0.56, 0.93), (0.34, 0.88))
    pen.shape("#45a047", (0.87, 0.38), (0.58, 0.6), (0.42, 0.93), (0.66, 0.88))


def flower(pen: Pen) -> None:
    pen.box("#2f7d32", 0.47, 0.5, 0.06, 0.43)
    pen.oval("#45a047", 0.35, 0.78, 0.14, 0.06)
    for x, y in ((0.5, 0.2), (0.69, 0.34), (0.62, 0.55), (0.38, 0.55), (0.31, 0.34)):
        pen.oval("#b0246f", x, y, 0.145)
        pen.oval("#ff8ac4", x, y, 0.128)
    pen.oval("#ffe066", 0.5, 0.4, 0.1)


def mushroom(pen: Pen) -> None:
    pen.box("#b8a888", 0.37, 0.5, 0.26, 0.43, 0.09)
    pen.box("#fbf3df", 0.39, 0.5, 0.22, 0.41, 0.08)
    pen.oval("#8f1212", 0.5, 0.52, 0.41, 0.12)
    pen.oval("#e02424", 0.5, 0.49, 0.4, 0.12)
    pen.oval("#e02424", 0.5, 0.38, 0.33, 0.22)
    for x, y, radius in (
        (0.3, 0.44, 0.06),
        (0.48, 0.28, 0.06),
        (0.55, 0.47, 0.05),
        (0.72, 0.4, 0.05),
    ):
        pen.oval("white", x, y, radius)


def nut(pen: Pen) -> None:
    pen.shape("#6b3d17", (0.4, 0.84), (0.6, 0.84), (0.5, 0.96))
    pen.oval("#6b3d17", 0.5, 0.59, 0.29, 0.32)
    pen.oval("#c58440", 0.5, 0.58, 0.265, 0.3)
    pen.oval("#e6b477", 0.37, 0.62, 0.04, 0.1)
    pen.box("#4d2c10", 0.47, 0.1, 0.07, 0.16, 0.03)
    pen.box("#4d2c10", 0.17, 0.22, 0.66, 0.25, 0.12)
    for x in (0.29, 0.43, 0.57, 0.71):
        pen.oval("#7d5126", x, 0.35, 0.05)


def remains(pen: Pen) -> None:
    """Where a food was. It is flat, since it can be walked over."""
    pen.oval("#a08f5a", 0.5, 0.68, 0.26, 0.12)
    for x, y in ((0.4, 0.66), (0.52, 0.72), (0.6, 0.65)):
        pen.oval("#6f6038", x, y, 0.03, 0.02)


def stones(pen: Pen) -> None:
    """One cell of wall."""
    pen.box("#55565e", 0, 0, 1, 1)
    for row, joints in enumerate(((0, 0.5), (-0.25, 0.25, 0.75), (0, 0.5))):
        for x in joints:
            pen.box("#9a9ba3", x + 0.025, row / 3 + 0.025, 0.45, 1 / 3 - 0.05, 0.05)


FOODS = {draw.__name__: draw for draw in (plum, pumpkin, corn, flower, mushroom, nut)}
