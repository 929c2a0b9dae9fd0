import pytest
import torch

from edge_pred.artifacts.reference import probe_inputs
from edge_pred.core.settings import Sampling
from edge_pred.models.spu_bert.clustering import cluster
from edge_pred.models.spu_bert.pretraining import MaskedTrajectories, hidden_points
from edge_pred.training.checkpoint import Checkpoint

TRACKS = torch.from_numpy(probe_inputs(4, Sampling())["tracks"])


def parameters(*modules):
    return sum(weight.numel() for module in modules for weight in module.parameters())


def test_the_paper_preset_has_the_published_sizes():
    network = Checkpoint.untrained("spu-bert", "paper").network
    assert parameters(network.path_encoder) == 3_269_506
    assert parameters(network.goal_encoder, network.goals) == 3_327_426
    assert parameters(Checkpoint.untrained("spu-bert-single", "paper").network) == 3_269_506


def test_each_shipped_path_follows_its_goal_whatever_the_others_are():
    network = Checkpoint.open("spu-bert").network
    with torch.no_grad():
        summary = network.goal_encoder(TRACKS)
        goals, _ = network.goals(summary)
        paths = network.path_encoder(summary, goals)
        goals[:, 0, 1] += 1
        moved = network.path_encoder(summary, goals)
    torch.testing.assert_close(moved[:, 1:], paths[:, 1:])
    # As published, a path is led by its goal but not forced onto it.
    followed_m = (moved - paths)[:, 0, -1, 1]
    assert followed_m.min() > 0 and 0.5 < followed_m.mean() < 1.5


def test_clustering_finds_groups_and_their_shares():
    torch.manual_seed(0)
    middles = torch.tensor([[20.0, 0.0], [0.0, 20.0]])
    points = middles[[0, 1] + [0] * 149 + [1] * 49] + torch.randn(200, 2) * 0.5
    centres, shares = cluster(points[None], 2, 3)
    torch.testing.assert_close(centres[0], middles, atol=0.2, rtol=0)
    torch.testing.assert_close(shares[0], torch.tensor([0.75, 0.25]))


def test_an_empty_cluster_stays_where_it_is():
    centres, shares = cluster(torch.full((1, 30, 2), 5.0), 20, 10)
    torch.testing.assert_close(centres, torch.full((1, 20, 2), 5.0))
    assert (shares == 0).sum() == 19


def test_pretraining_hides_three_own_points_and_one_of_each_full_neighbour():
    seen, known = torch.ones(50, 3, 10), (torch.arange(20) < 5).float().expand(50, 20)
    seen[:, 2, :7] = 0
    past, ahead = hidden_points(seen, known)
    assert (past[:, 0].sum(dim=1) + ahead.sum(dim=1) == 3).all()
    assert past[:, 1:].sum(dim=2).tolist() == [[1, 0]] * 50
    assert ahead.any() and not ahead[:, 5:].any() and not past[..., -1].any()


@pytest.mark.parametrize("preset", ["edge", "paper"])
def test_pretraining_trains_every_transformer(preset):
    network = Checkpoint.untrained("spu-bert", preset).network
    MaskedTrajectories(network)(TRACKS, torch.ones(4, 20, 2), torch.ones(4, 20)).backward()
    encoders = [network.goal_encoder, network.path_encoder]
    for encoder in encoders if preset == "paper" else encoders[:1]:
        assert all(weight.grad is not None for weight in encoder.sequence.encoder.parameters())
