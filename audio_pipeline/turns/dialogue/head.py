"""Reading turn-taking off a language model's states."""

import numpy as np
import torch
from numpy.typing import NDArray

RANKS = 6  # those who spoke longer ago share the last mark
LOOKBACK = 16  # lines

_HIDDEN = 96


class TurnHead(torch.nn.Module):
    """Points at a speaker: each is scored from the present state and the states at the ends of their recent lines."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = torch.nn.Linear(width, 2 * _HIDDEN + 1)  # the present, the memory of a line, and a shift
        self.ranks = torch.nn.Parameter(0.5 * torch.randn(RANKS, _HIDDEN))
        fading = torch.exp(-torch.arange(LOOKBACK)[:, None] / torch.logspace(0, 1.3, _HIDDEN))
        self.gates = torch.nn.Parameter(fading)
        self.lags = torch.nn.Parameter(0.5 * fading * torch.randn(_HIDDEN))
        self.score = torch.nn.Parameter(0.03 * torch.randn(_HIDDEN))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def calibrate(self, states: torch.Tensor) -> None:
        """A few dimensions of a language model's states are a hundred times the rest, so they are standardised.

        They are also shrunk: they move together, and the learning rate that suits LoRA would shake the head.
        """
        spread = states.float().std(dim=0)
        self.centre, self.spread = states.float().mean(dim=0), 3 * spread.clamp(min=spread.median())

    def summarise(self, states: torch.Tensor) -> torch.Tensor:
        with torch.autocast(states.device.type, enabled=False):
            summaries: torch.Tensor = self.project((states.float() - self.centre) / self.spread)
        return summaries

    def shift(self, summaries: torch.Tensor) -> torch.Tensor:
        """The log odds that another speaker follows, from the summaries at words."""
        return summaries[:, -1] - 2  # few words are followed by one

    def next_speaker(self, summaries: torch.Tensor, ranks: NDArray[np.intp]) -> torch.Tensor:
        """(lines, speakers) logits, from the summaries at the ends of consecutive lines."""
        rank = torch.from_numpy(ranks).to(summaries.device)
        lines = torch.arange(len(rank), device=rank.device)[:, None] - torch.arange(LOOKBACK, device=rank.device)
        spoke = (rank == 0)[lines.clamp(min=0)] & (lines >= 0)[..., None]  # (lines, LOOKBACK, speakers)
        memories = summaries[lines.clamp(min=0), _HIDDEN:-1] * self.gates + self.lags
        with torch.autocast(summaries.device.type, enabled=False):
            hidden: torch.Tensor = (
                summaries[:, None, :_HIDDEN] + self.ranks[rank] + spoke.float().transpose(1, 2) @ memories
            )
            return torch.matmul(hidden.relu(), self.score)
