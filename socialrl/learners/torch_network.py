"""The LSTM-DQN's network, as the paper describes it."""

from typing import Any

from torch import Tensor, nn

RECURRENT = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


class QNetwork(nn.Module):
    """A cell, then one linear layer. A user's own network takes the first three arguments."""

    def __init__(self, inputs: int, hidden: int, actions: int, cell: str = "lstm") -> None:
        super().__init__()
        self.cell = cell
        if cell == "none":
            self.layer = nn.Linear(inputs, hidden)
        else:
            self.add_module(cell, recurrent := RECURRENT[cell](inputs, hidden))
            # torch adds two biases to each gate. One is enough, so the other stays at zero.
            nn.init.zeros_(recurrent.get_parameter("bias_hh_l0")).requires_grad_(False)
        self.head = nn.Linear(hidden, actions)

    def forward(self, inputs: Tensor, memory: Any = None) -> tuple[Tensor, Any]:
        """Q-values [turns, games, actions] for inputs [turns, games, inputs], and the memory."""
        if self.cell == "none":
            hidden = self.layer(inputs).tanh()
            return self.head(hidden), hidden[-1:]
        hidden, memory = getattr(self, self.cell)(inputs, memory)
        return self.head(hidden), memory
