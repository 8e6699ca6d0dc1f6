"""The decision networks: a compact one that a CPU can train, the published one, and two baselines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.compact import compact_inputs
from gazeforage.agents.vf.observation import (
    CERTAIN,
    PAPER_SIDE,
    PUBLISHED_SLOTS,
    Decision,
    Observation,
    standardised,
)
from gazeforage.agents.vf.recipe import Shape
from gazeforage.agents.vision.retina import CODE_SIZE

_Q_TEMPERATURE = 0.01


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


class ConvolutionBlock(nn.Module):
    """In a transformer block's place: each cell hears its neighbours, and other tokens hear the mean."""

    def __init__(self, width: int, normalised: tuple[int, ...]) -> None:
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(list(normalised))])
        self.mlp = nn.Sequential(
            nn.Conv2d(width, 2 * width, 3, padding=1), nn.GELU(), nn.Conv2d(2 * width, width, 1)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        n_others = tokens.shape[1] - PAPER_SIDE**2
        cells = self.norms[0](tokens)[:, n_others:].transpose(1, 2).unflatten(2, (PAPER_SIDE, PAPER_SIDE))
        heard = self.mlp(cells).flatten(2).transpose(1, 2)
        return tokens + torch.cat([heard.mean(1, keepdim=True).expand(-1, n_others, -1), heard], 1)


class Network(nn.Module, ABC):
    @abstractmethod
    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        """Return fixation and click logits, each batch × cells, and batch × width for the critic."""

    def value(self, summary: Tensor, budget: Tensor) -> Tensor:
        """Return the critic's estimate. `budget` is batch × 3, from `Practice.budget`."""
        return torch.zeros_like(budget[:, 0])

    def forward(self, observation: Observation) -> tuple[Decision, Tensor]:
        fixation, click, summary = self.heads(observation)
        return Decision.of_logits(observation, fixation.float(), click.float()), summary


class Compact(Network):
    """One encoder serves every (map, value) pair, and its outputs are summed.

    So the order and number of targets make no difference, and with no position embedding, neither does
    the size of the array. Values count relative to the highest. In a hurry they count for little, or it
    would wait for a top target that is no longer there.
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
        pairs, places, is_used = compact_inputs(observation)
        encoded = (self.pair(pairs.transpose(2, 3)).relu_() * is_used[..., None, None]).sum(1)
        tokens = self.blocks(self.embed(encoded) + self.place(places.transpose(1, 2)))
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
            *_rectified(PUBLISHED_SLOTS, width // 8, width // 4, width // 2, width),
            nn.LayerNorm([cells, width]),
        )
        self.values = None
        if shape.value_encoder:
            self.values = nn.Sequential(*_rectified(PUBLISHED_SLOTS, width // 4, width), nn.LayerNorm(width))
        self.embed = nn.Linear(width, width)
        self.tokens = nn.Parameter(torch.empty(tokens - cells, width))
        self.positions = nn.Parameter(torch.empty(tokens, width))
        self.blocks = nn.Sequential(
            *(
                ConvolutionBlock(width, (tokens, width))
                if shape.mixer == "cnn"
                else TransformerBlock(width, shape.heads, (tokens, width))
                for _ in range(shape.blocks)
            )
        )
        self.critic = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        linear = [layer.weight for layer in self.modules() if isinstance(layer, nn.Linear)]
        for weight in (*linear, self.tokens, self.positions):
            nn.init.xavier_uniform_(weight)

    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        maps, values = observation.filled()
        cells = self.maps(standardised(maps, observation.inhibition).transpose(1, 2))
        if self.values is None:
            encoded = values.repeat(1, cells.shape[2] // PUBLISHED_SLOTS)
        else:
            encoded = self.values((values - 8) / 4.6)
        cells = self.embed(cells + encoded[:, None])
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


class Modulated(Network):
    """IVSN-NN: IVSN, with each target's map multiplied by a gain that is learnt from the values."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gain = nn.Sequential(*_rectified(2, shape.width), nn.Linear(shape.width, 1), nn.Softplus())

    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        values = observation.values
        shares = (values / values.amax(1, keepdim=True), values / values.sum(1, keepdim=True))
        maps = standardised(observation.maps, observation.inhibition) * self.gain(torch.stack(shares, -1))
        fixation = maps.masked_fill(values[..., None] == 0, -torch.inf).amax(1)
        return fixation, torch.full_like(fixation, CERTAIN), fixation


class QNetwork(Network):
    """DQN. It is given features and no maps, and rates looking at and clicking on each cell."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.array = nn.Linear(CODE_SIZE, CODE_SIZE)
        self.target = nn.Linear(CODE_SIZE, CODE_SIZE)
        self.pair = nn.Linear(CODE_SIZE + 1, width)
        self.dense = nn.Sequential(*_rectified(width, width), nn.Linear(width, 2))

    def q_values(self, observation: Observation) -> Tensor:
        """Return batch × cells × 2: without a click, and with one."""
        slots = observation.values.shape[1]
        worth = (observation.values / observation.values.amax(1, keepdim=True))[..., None, None]
        targets, cells = observation.codes[:, :slots], observation.codes[:, slots:]
        both = (targets + self.target(targets) / 10)[:, :, None] * (cells + self.array(cells) / 10)[:, None]
        pairs = torch.cat([both, worth.expand(-1, -1, cells.shape[1], 1)], -1)
        q_values: Tensor = self.dense((self.pair(pairs).relu() * (worth > 0)).sum(1))
        return q_values

    def heads(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        looking, clicking = (self.q_values(observation) / _Q_TEMPERATURE).unbind(-1)
        return looking.logaddexp(clicking), clicking - looking, looking


def _rectified(*widths: int) -> list[nn.Module]:
    return [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]


def build_network(shape: Shape, *, click_token: bool = True) -> Network:
    if shape.kind == "published":
        return Published(shape, click_token=click_token)
    kinds: dict[str, Callable[[Shape], Network]] = {"compact": Compact, "modulated": Modulated, "q": QNetwork}
    return kinds[shape.kind](shape)


BATCH = {"cpu": 1, "cuda": 64}
"""Every batch is padded to this size, so that no sum depends on how many participants there are."""


def in_numpy(tensors: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def write_network(path: Path, network: Network, provenance: weights.Provenance) -> None:
    halved = {name: tensor.half() for name, tensor in network.state_dict().items()}
    finished = provenance.model_copy(update={"kind": "weights", "scores": [], "keeps_its_recipe": False})
    weights.write(path, in_numpy(halved), finished)


def load_network(path: Path, device: str) -> Network:
    tensors, provenance = weights.read_trained(path)
    recipe = provenance.recipe
    with torch.random.fork_rng(devices=[]):
        network = build_network(recipe.network, click_token=not recipe.stages[-1].always_click)
    with weights.holding_its_network(path):
        network.load_state_dict({name: torch.from_numpy(each) for name, each in tensors.items()})
    return network.eval().requires_grad_(False).to(device)


class NetworkInTorch:
    """It takes and gives NumPy arrays."""

    def __init__(self, path: Path, device: str) -> None:
        self._network = load_network(path, device)
        self._device = device

    @torch.inference_mode()
    def __call__(self, observation: Observation) -> Decision:
        count, size = len(observation.maps), BATCH[self._device]
        answers = []
        for first in range(0, count, size):
            padded = observation.rows(np.arange(first, first + size).clip(max=count - 1))
            answers.append(torch.stack(self._network(Observation(*map(self.sent, padded)))[0]))
        return Decision(*torch.cat(answers, 1)[:, :count].cpu().numpy())

    def sent(self, part: NDArray[Any]) -> Tensor:
        return torch.from_numpy(part).to(self._device)
