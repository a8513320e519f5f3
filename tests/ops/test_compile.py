"""The ops inside `torch.compile`."""

import pytest
import torch
from torch.testing import assert_close

from zoo import ZooError, ops


@pytest.fixture
def traced():
    """Compile a function, and list the operations of each graph that it turns into."""
    graphs = []

    def record(graph, _):
        graphs.append([node.name for node in graph.graph.nodes if node.op.startswith("call")])
        return graph

    yield lambda function, **options: (torch.compile(function, backend=record, **options), graphs)
    torch.compiler.reset()


def features(x, index):
    edges = ops.Edges(ops.linear(x, x), index)
    return ops.edge_max(edges) + ops.edge_moments(edges, index > 0)[1]


def test_the_plain_feature_ops_make_one_graph(traced):
    compiled, graphs = traced(features, fullgraph=True)
    x, index = torch.randn(4, 4), torch.tensor([[0, 1], [2, 3]])
    with ops.use_backend("torch"):
        assert_close(compiled(x, index), features(x, index))
    assert len(graphs) == 1


def test_a_compiled_function_follows_the_choice_of_backend(traced):
    compiled, _ = traced(lambda x: ops.linear(x, x))
    x = torch.empty(4, 4, device="meta")
    assert compiled(x).shape == (4, 4)
    with ops.use_backend("numba"), pytest.raises(ZooError, match="runs on cpu"):
        compiled(x)


def test_searches_stay_out_of_the_graph(traced):
    def search(points):
        return ops.knn(points, points[ops.fps(points, 20)], 2).sq_dist + 1

    compiled, graphs = traced(search)
    points = torch.rand(50, 3)
    with ops.use_backend("torch"):
        assert torch.equal(compiled(points), search(points))
    assert 0 < sum(map(len, graphs)) <= 3
