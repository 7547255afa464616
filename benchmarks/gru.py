"""A network as a user would write it. Both sides of the torch benchmarks train this one."""

from torch import Tensor, nn


class Gru(nn.Module):
    def __init__(self, inputs: int, hidden: int, actions: int) -> None:
        super().__init__()
        self.gru, self.head = nn.GRU(inputs, hidden), nn.Linear(hidden, actions)

    def forward(self, inputs: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        hidden, memory = self.gru(inputs, memory)
        return self.head(hidden), memory
