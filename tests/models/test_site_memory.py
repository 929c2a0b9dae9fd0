import numpy as np
import pytest
import torch

from edge_pred.artifacts.reference import probe_inputs
from edge_pred.core.settings import KEYFRAME_S, Sampling
from edge_pred.features.inputs import PRESENT
from edge_pred.memory.pieces import BEFORE, SAMPLES
from edge_pred.offline.models.site_memory.following import FREE_PATHS, OWN_LOGIT
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.torch_backend import as_torch

SAMPLINGS = [Sampling(), Sampling(0.4, 8, 12), Sampling(0.1, 20, 15)]


def untrained(sampling=SAMPLINGS[0]):
    return Checkpoint.untrained("site-memory", "edge", sampling=sampling).network.double()


def probes(network, count=12):
    inputs = as_torch(probe_inputs(count, network.sampling))
    return {name: values.double() for name, values in inputs.items()}


@pytest.fixture(params=["shipped", *SAMPLINGS], ids=["shipped", "0.2 s", "0.4 s", "0.1 s"])
def network(request):
    if request.param == "shipped":
        return Checkpoint.open("site-memory").network.double()
    return untrained(request.param)


def test_people_in_a_batch_do_not_affect_each_other(network):
    inputs = probes(network)
    for values in inputs.values():
        values[-1] = 0
    paths, probabilities = network(**inputs)
    assert paths.shape == (12, 20, network.sampling.future_steps, 2) and paths.isfinite().all()
    torch.testing.assert_close(probabilities.sum(dim=1), torch.ones(12).double())
    for row in range(12):
        alone = network(**{name: values[row, None] for name, values in inputs.items()})
        torch.testing.assert_close(alone, (paths[row, None], probabilities[row, None]))


def test_the_order_of_neighbours_and_of_pieces_does_not_matter(network):
    inputs = probes(network)
    orders = {"tracks": [0, 4, 2, 1, 3], "robot": [0], "pieces": [5, 0, 7, 2, 1, 6, 4, 3]}
    reordered = {name: inputs[name][:, order] for name, order in orders.items()}
    # A path that follows one piece has an anchor of its own too, and so the order is theirs.
    unordered = slice(20 - 8 * network.architecture.forks)
    found, wanted = (network(**one)[0][:, unordered] for one in (reordered, inputs))
    torch.testing.assert_close(found, wanted)
    neighbours_only = reordered | {"pieces": inputs["pieces"]}
    torch.testing.assert_close(network(**neighbours_only), network(**inputs))


@pytest.mark.parametrize(("name", "first"), [("tracks", 1), ("robot", 0), ("pieces", 0)])
def test_each_input_is_heeded(network, name, first):
    inputs = probes(network)
    without = inputs[name].clone()
    without[:, first:] = 0
    assert (network(**inputs | {name: without})[0] - network(**inputs)[0]).abs().max() > 0.01


def test_junk_in_empty_slots_does_not_matter(network):
    inputs = probes(network)
    inputs["tracks"][:, 3:] = inputs["robot"][::2] = inputs["pieces"][:, 6:] = 0
    junk = {}
    for name, values in inputs.items():
        flag = (..., PRESENT) if name == "pieces" else (..., -1, 2)
        empty, junk[name] = values[flag] == 0, values.clone()
        junk[name][empty] = 5 * torch.rand_like(values[empty])
        junk[name][flag] = values[flag]
    torch.testing.assert_close(network(**junk), network(**inputs))


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_a_trusted_piece_is_followed_at_any_sampling(sampling):
    network = untrained(sampling)
    inputs = probes(network, 1)
    times_s = (np.arange(SAMPLES) - BEFORE) * KEYFRAME_S
    inputs["pieces"][:] = 0
    inputs["pieces"][0, 0, : 2 * SAMPLES] = torch.tensor(np.outer(times_s, [0.6, -1.1]).ravel())
    inputs["pieces"][0, 0, 2 * SAMPLES : 3 * SAMPLES] = 1
    with torch.no_grad():
        network.following.own_logit.bias[:] = -50 * OWN_LOGIT
        path = network(**inputs)[0][0, 0].numpy()
    # Between a piece's samples, the network's own path still shows.
    ahead_s = sampling.future_offsets_s
    shared = np.isclose(ahead_s[:, None], times_s).any(axis=1)
    assert shared.sum() >= 3
    np.testing.assert_allclose(path[shared], np.outer(ahead_s[shared], [0.6, -1.1]), atol=1e-4)


def test_a_path_follows_its_own_piece_and_the_free_paths_follow_none():
    network, times_s = untrained(), (np.arange(SAMPLES) - BEFORE) * KEYFRAME_S
    inputs, velocities_m_s = probes(network, 1), np.array([[0.6, -1.1], [0.6, 1.1]])
    inputs["pieces"][:] = 0
    for piece, velocity_m_s in zip(inputs["pieces"][0], velocities_m_s, strict=False):
        piece[: 2 * SAMPLES] = torch.tensor(np.outer(times_s, velocity_m_s).ravel())
        piece[2 * SAMPLES : 3 * SAMPLES] = 1
    with torch.no_grad():
        summary, recalled = network.scene(**inputs)
        forks = network.following.forks(summary, recalled._replace(bias=recalled.bias + 50))
        goals, _ = network.goals(summary, forks)
        paths = network.path_encoder(summary, goals)
        ends = network.following.bent(paths, forks.shares, recalled)[0, :, -1]
    np.testing.assert_allclose(ends[12:14], 4 * velocities_m_s, atol=0.05)
    torch.testing.assert_close(ends[1 : 1 + FREE_PATHS], paths[0, 1 : 1 + FREE_PATHS, -1])
    assert (forks.anchored[0, 2 * 14 :] == 1).all()


def test_unknown_future_steps_do_not_count():
    network, known = untrained(), (torch.arange(20) < 12).double().expand(12, 20)
    futures = (1 + junk * (1 - known[..., None]).expand(12, 20, 2) for junk in (0, 9))
    first, second = (network.loss(**probes(network), future=one, known=known) for one in futures)
    assert first.item() == pytest.approx(second.item())


@pytest.mark.parametrize("sampling", SAMPLINGS[:2])
def test_training_reaches_every_weight_and_overfits_a_small_batch(sampling):
    network = untrained(sampling)
    inputs = {name: values[2:4] for name, values in probes(network).items()}
    ahead_s = torch.from_numpy(sampling.future_offsets_s)
    future = ahead_s[:, None] * torch.tensor([[[1.0, 0.3]], [[0.2, -0.6]]])
    optimiser, reached = torch.optim.Adam(network.parameters()), set()
    for step in range(120):
        optimiser.param_groups[0]["lr"] = 2e-3 * min(step / 9, 1 - step / 120)
        network.zero_grad()
        network.loss(**inputs, future=future, known=torch.ones(future.shape[:2])).backward()
        optimiser.step()
        grads = {name: weight.grad for name, weight in network.named_parameters()}
        reached |= {name for name, grad in grads.items() if grad is not None and grad.any()}
    # The key's bias cancels in the softmax, and is never read.
    assert grads.keys() - reached == {"scene.encoder.layers.0.key.bias"}
    # The two futures are 2.5 m apart, so one path for both would not do.
    assert (network(**inputs)[0][:, 0] - future).norm(dim=-1).mean(dim=-1).max() < 0.25
