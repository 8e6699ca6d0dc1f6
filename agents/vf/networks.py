"""The decision networks: a compact one that a CPU can train, and the published one."""

from abc import ABC, abstractmethod
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeforage.agents.vf.limits import MAX_TARGETS
from gazeforage.agents.vf.observation import CERTAIN, Decision, Observation, standardised
from gazeforage.agents.vf.recipe import Shape

PAPER_SIDE = 16
"""The published network has a position embedding for each cell of a square array."""


class TransformerBlock(nn.Module):
    """A pre-norm transformer block whose layer norms run over the trailing dimensions `normalised`."""

    def __init__(self, width: int, heads: int, normalised: tuple[int, ...]) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(list(normalised)) for _ in range(2))
        self.query_key_value = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.query_key_value(self.norms[0](tokens)).unflatten(-1, (3, self.heads, -1))
        attended = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return torch.add(tokens, self.mlp(self.norms[1](tokens)))


class Network(nn.Module, ABC):
    @abstractmethod
    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        """Return fixation and click logits, each batch × cells, and batch × width for the critic."""

    @abstractmethod
    def value(self, summary: Tensor, budget: Tensor) -> Tensor:
        """Return the critic's estimate. `budget` is batch × 3, from `Practice.budget`."""

    def forward(self, observation: Observation) -> tuple[Decision, Tensor]:
        fixation, click, summary = self.heads(observation)
        dazed = observation.dazed[:, None]
        fixation = (fixation.float().masked_fill(dazed, 0) + observation.prior).log_softmax(1)
        return Decision(fixation, click.float().masked_fill(dazed, -CERTAIN)), summary


class Compact(Network):
    """One encoder serves every (map, value) pair, and its outputs are summed.

    So the order and number of targets make no difference, and with no position embedding, neither does
    the size of the array. Values count relative to the highest.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.pair = nn.Linear(4, width)
        self.embed = nn.Linear(width, width)
        self.place = nn.Linear(2, width)
        self.blocks = nn.Sequential(
            *(TransformerBlock(width, shape.heads, (width,)) for _ in range(shape.blocks))
        )
        self.actor = nn.Linear(width, 2)
        self.critic = nn.Sequential(nn.Linear(width + 2, 2 * width), nn.Tanh(), nn.Linear(2 * width, 2))

    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        # The factors bring each input's spread to about 1.
        worth = (observation.values / observation.values.amax(1, keepdim=True))[..., None]
        seen = 4 * observation.maps * observation.inhibition[:, None]
        far = observation.eccentricity.clamp(max=PAPER_SIDE) / 4 - 1
        pairs = torch.stack([seen, seen * worth, worth.expand_as(seen), far[:, None].expand_as(seen)], -1)
        encoded = (self.pair(pairs).relu_() * (worth > 0)[..., None]).sum(1)
        tokens = self.blocks(self.embed(encoded) + self.place(torch.stack([far, observation.inhibition], -1)))
        fixation, click = self.actor(tokens).unbind(-1)
        return fixation, click, tokens.mean(1)

    def value(self, summary: Tensor, budget: Tensor) -> Tensor:
        """Most of a return is a share of what can still be won. The critic's errors stay out of the actor."""
        seen = functional.layer_norm(summary.detach(), summary.shape[1:])
        share, rest = self.critic(torch.cat([seen, budget[:, :2]], 1)).float().unbind(1)
        estimate: Tensor = (share - 2).sigmoid() * budget[:, 2] + rest
        return estimate


class Published(Network):
    """The network of Wang et al. (2025). Without a click token, as in stage 1, it clicks at every step."""

    def __init__(self, shape: Shape, *, click_token: bool) -> None:
        super().__init__()
        width, cells = shape.width, PAPER_SIDE**2
        tokens = cells + 1 + click_token
        self.maps = nn.Sequential(
            *_rectified(MAX_TARGETS, width // 8, width // 4, width // 2, width), nn.LayerNorm([cells, width])
        )
        self.values = nn.Sequential(*_rectified(MAX_TARGETS, width // 4, width), nn.LayerNorm(width))
        self.embed = nn.Linear(width, width)
        self.tokens = nn.Parameter(torch.empty(tokens - cells, width))
        self.positions = nn.Parameter(torch.empty(tokens, width))
        self.blocks = nn.Sequential(
            *(TransformerBlock(width, shape.heads, (tokens, width)) for _ in range(shape.blocks))
        )
        self.critic = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        linear = [layer.weight for layer in self.modules() if isinstance(layer, nn.Linear)]
        for weight in (*linear, self.tokens, self.positions):
            nn.init.xavier_uniform_(weight)

    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        maps, values = observation.filled()
        cells = self.maps(standardised(maps, observation.inhibition).transpose(1, 2))
        cells = self.embed(cells + self.values((values - 8) / 4.6)[:, None])
        tokens = self.blocks(torch.cat([self.tokens.expand(len(cells), -1, -1), cells], 1) + self.positions)
        fixation = tokens[:, len(self.tokens) :].mean(-1)
        if len(self.tokens) == 1:
            return fixation, torch.full_like(fixation, CERTAIN), tokens[:, 0]
        return fixation, tokens[:, 1].mean(-1, keepdim=True).expand_as(fixation), tokens[:, 0]

    def value(self, summary: Tensor, budget: Tensor) -> Tensor:
        estimate: Tensor = self.critic(summary)
        return estimate[:, 0].float()

    @torch.no_grad()
    def inherit(self, earlier: "Network") -> None:
        """Begin stage 2: only block norms, positions, the two tokens and the critic are left to learn."""
        before = earlier.state_dict()
        for name, parameter in self.named_parameters():
            if name == "tokens":
                parameter[0] = before[name][0]
            elif name != "positions" and ".norms." not in name:
                parameter.copy_(before[name]).requires_grad_(name.startswith("critic."))


def _rectified(*widths: int) -> list[nn.Module]:
    return [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]


def build_network(shape: Shape, *, click_token: bool = True) -> Network:
    return Compact(shape) if shape.kind == "compact" else Published(shape, click_token=click_token)
