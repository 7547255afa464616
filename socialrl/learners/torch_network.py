"""The LSTM-DQN's network, as the paper describes it."""

from typing import Any

from torch import Tensor, nn


class QNetwork(nn.Module):
    """An LSTM, then one linear layer. A user's own network takes the same arguments."""

    def __init__(self, inputs: int, hidden: int, actions: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden)
        self.head = nn.Linear(hidden, actions)
        # torch adds two biases to each gate. One is enough, so the other stays at zero.
        nn.init.zeros_(self.lstm.get_parameter("bias_hh_l0")).requires_grad_(False)

    def forward(self, inputs: Tensor, memory: Any = None) -> tuple[Tensor, Any]:
        """Q-values [turns, games, actions] for inputs [turns, games, inputs], and the memory."""
        hidden, memory = self.lstm(inputs, memory)
        return self.head(hidden), memory
