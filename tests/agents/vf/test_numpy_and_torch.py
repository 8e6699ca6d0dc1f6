"""Models learn in torch and play in NumPy, so the two must agree."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.compact import CompactInNumPy
from gazeforage.agents.vf.human_limits import HumanLimits
from gazeforage.agents.vf.networks import NetworkInTorch, build_network, in_numpy
from gazeforage.agents.vf.observation import Observation, inhibition, leave, standardised
from gazeforage.agents.vf.recipe import Shape
from gazeforage.agents.vision.crowding import eccentricities

pytestmark = pytest.mark.slow
SEEDS = st.integers(0, 2**32)


def observation(seed, rows, columns, slots=4):
    rng, n = np.random.default_rng(seed), 5
    maps = rng.random((n, slots, rows * columns), np.float32) ** 8
    values = rng.integers(3, size=(n, slots)).astype(np.float32) ** 3
    values[:, 1] = 4
    mask, prior = rng.random((2, n, rows * columns), np.float32)
    plain = Observation.plain(maps, values, mask, eccentricities(rng.integers(rows, size=n), rows, columns))
    return plain._replace(prior=prior, dazed=np.arange(n) == 3, hurry=rng.random(n, np.float32))


def in_torch(seen):
    return Observation(*map(torch.tensor, seen))


@pytest.mark.parametrize("name", ["vf", "vf-fitted"])
@given(seed=SEEDS, rows=st.integers(1, 16), columns=st.integers(2, 16), slots=st.sampled_from([4, 8]))
def test_a_shipped_network_decides_alike(name, seed, rows, columns, slots):
    path, seen = weights.SHIPPED / f"{name}.safetensors", observation(seed, rows, columns, slots)
    tensors, made = weights.read(path)
    ours = CompactInNumPy(made.recipe.network, tensors)(seen)
    np.testing.assert_allclose(ours, NetworkInTorch(path, "cpu")(seen), atol=0.02)


@pytest.mark.parametrize("sharpness", [1, 8])
def test_a_network_with_several_heads_and_blocks_decides_alike(sharpness):
    torch.manual_seed(0)
    shape, seen = Shape(kind="compact", blocks=3, width=24, heads=3), observation(0, 5, 7)
    network = build_network(shape).requires_grad_(False)
    for parameter in network.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    network.blocks[0].query_key_value.weight[:48] *= sharpness
    ours = CompactInNumPy(shape, in_numpy(network.state_dict()))(seen)
    np.testing.assert_allclose(ours, torch.stack(network(in_torch(seen))[0]), atol=0.02)


@given(seed=SEEDS)
def test_habits_and_memory_are_alike(seed):
    def results(kind):
        rng, habits = np.random.default_rng(seed), HumanLimits(slip_rate=0.5)
        seen = Observation(*map(kind, observation(seed, 3, 4)))
        traits, normal = (kind(rng.standard_normal((5, count))) for count in (3, 5))
        gaze, goal, uniform = map(kind, rng.random((3, 5, 2)))
        cell = kind(rng.integers(12, size=5))
        rate = habits.next_rate(habits.first_rate(seen.values), gaze[:, 0], goal[:, 0])
        return [
            *habits.limit(seen, traits, rate, layout_s=gaze[:, 1], spare_s=2 * goal[:, 1]),
            *habits.act(traits, gaze, goal, cell > 5, normal, uniform),
            habits.saccade_prior(seen.eccentricity),
            standardised(seen.maps, inhibition(leave(seen.prior, cell, 0.8), 11 - cell)),
        ]

    for ours, theirs in zip(results(np.asarray), results(torch.tensor), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
