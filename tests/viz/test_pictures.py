import shutil
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import scipy.special

import autograd_lite as ag
import nn
from autograd_lite.viz.drawing import NEGATIVE, NOT_FINITE, POSITIVE

HARD_LABELS = ["<in> to <out>", "dir\\", "net::w", "a|b{c}", "</script>", "señal δ"]
HARD_LABELS += ['a"; import os #', "\\N \\G \\n", "&amp; ]]>", "$style"]


def texts(drawing):
    root = ET.fromstring(drawing._repr_svg_())
    return [x.text.strip() for x in root.iter("{http://www.w3.org/2000/svg}text")]


def test_nodes_show_label_op_value_and_gradient_and_edges_the_local_derivative():
    x, w = ag.Value(3.0, "x"), ag.Value(-2.0, "w")
    loss = ag.square(x * w + 1)
    loss.label = "L"
    drawing = ag.draw(loss)
    expected = ["L = square(t2)", "value 25", "t1 = x × w", "grad 20", "grad −30", "× −10", "× 3"]
    assert set(expected) <= set(texts(drawing))
    assert drawing.graph.graph_attr["rankdir"] == "LR"
    assert f'"{NEGATIVE}">grad −30' in drawing.graph.source
    assert POSITIVE in drawing.graph.source


def test_a_large_array_shows_its_shape_and_range_and_a_matmul_edge_its_rule():
    x = ag.Tensor(np.arange(12).reshape(4, 3), "x", requires_grad=False)
    shown = texts(ag.draw((x @ ag.Tensor(np.ones((3, 2)), "W")).sum()))
    assert {"value (4, 3): 0 to 11", "xᵀ g", "input", "parameter"} <= set(shown)


def test_a_nan_stands_out_and_its_origin_survives_folding():
    values = [ag.Value(x) for x in np.linspace(1, 2, 400)]
    values[200] = ag.arcsin(values[200])
    with ag.detect_anomaly():
        drawing = ag.draw(values[200])
    assert NOT_FINITE in drawing.graph.source
    assert any("arcsin" in text for text in texts(ag.draw(sum(values))))


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
def test_each_format_is_saved_with_no_dot_on_the_path(tmp_path, monkeypatch, suffix, start):
    pytest.importorskip("pygraphviz")
    monkeypatch.setenv("PATH", "")
    for drawing in ag.draw(ag.Value(1) * 2), nn.draw(nn.Sequential([nn.Dense(1, input_dim=2)])):
        drawing.save(path := tmp_path / f"picture.{suffix}")
        assert path.read_bytes().startswith(start)
    assert [x.name for x in tmp_path.iterdir()] == [path.name]


def test_without_pygraphviz_dot_renders(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    if shutil.which("dot"):
        assert "value 2" in texts(ag.draw(ag.Value(2)))
    else:
        with pytest.raises(RuntimeError, match="Graphviz"):
            texts(ag.draw(ag.Value(2)))


def test_wrong_suffixes_and_arguments_are_refused(tmp_path):
    x = ag.Value(1)
    with pytest.raises(ValueError, match=r"\.svg, \.png"):
        ag.draw(x).save(tmp_path / "a.gif")
    with pytest.raises(ValueError, match=r"\.html"):
        ag.animate(x).save(tmp_path / "a.gif")
    with pytest.raises(TypeError, match=r"nn\.draw"):
        ag.draw(nn.Sequential())
    with pytest.raises(ValueError, match="not built"):
        nn.draw(nn.Sequential([nn.Dense(2)]))


@pytest.mark.parametrize("label", HARD_LABELS)
def test_labels_are_shown_as_typed(label):
    assert label in texts(ag.draw(ag.Value(1.0, label) * 2))
    assert label in texts(nn.draw(nn.Sequential([nn.Dense(2, name=label, input_dim=2)])))


def chain():
    x = ag.Value(0.5, "x")
    for _ in range(30_000):
        x = ag.sin(x)
    return x


def tangle():
    random, nodes = np.random.default_rng(0), [ag.Value(0.1)]
    for _ in range(148):
        nodes.append(nodes[-1] * nodes[random.integers(len(nodes))])
        nodes[-1].label = "x" * 10_000
    return nodes[-1]


def fan():
    return ag.stack([ag.Value(at, f"w{at}") for at in range(5000)] + [1.0] * 5000).sum()


@pytest.mark.parametrize("make", [chain, tangle, fan])
def test_a_large_graph_is_folded_and_says_so(make, tmp_path):
    root = make()
    drawing = ag.draw(root)
    assert any("nodes are left out" in text for text in texts(drawing))
    assert len(drawing.graph.body) < 400
    ag.animate(root).save(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 2e6


def test_a_deep_net_is_folded_by_layer():
    layers = [nn.Dense(3, "tanh", name=f"layer{at}") for at in range(31)]
    shown = texts(ag.draw(nn.Sequential(layers)(np.ones((2, 3))).sum()))
    assert "layer7 = tanh(…) [4 folded in]" in [" ".join(text.split()) for text in shown]


def test_odd_graphs_are_drawn():
    opaque = ag.define_op("gamma", scipy.special.gamma, lambda y, x: y * scipy.special.psi(x))
    x = ag.Tensor(np.arange(1.0, 7).reshape(2, 3), "x")
    with ag.no_grad():
        constant = x * 2
    roots = [x, constant, opaque(x), ag.Tensor([]).sum(), x[[0, 0], 1:].T.max(0), ag.prod(x)]
    roots += [ag.where(x > 2, x, 0.0), ag.logsumexp(x), ag.concatenate([x, x]), ag.Tensor(x[0, 0])]
    for root in roots:
        assert any(text.startswith("value") for text in texts(ag.draw(root)))
        assert "Start from" in ag.animate(root)._repr_html_()


def test_an_array_root_goes_on_from_its_seed():
    y = ag.Tensor([1.0, 2.0], "x") * 3
    assert "grad [3, 3]" in texts(ag.draw(y))
    y.backward([1, 10])
    assert "grad [3, 30]" in texts(ag.draw(y))


def test_the_diagram_shows_units_biases_and_weights_and_elides_wide_layers():
    model = nn.Sequential([nn.Input(2), nn.Dense(1, "sigmoid"), nn.Dense(1, use_bias=False)])
    model.set_weights([[[0.25], [-0.5]], [0.75], [[2]]])
    shown = texts(nn.draw(model))
    assert {"x₁", "x₂", "z1", "ŷ", "0.25", "−0.5", "0.75", "1 × sigmoid"} <= set(shown)
    assert shown.count("1") == 1
    wide = nn.draw(nn.Sequential([nn.Input(784), nn.Dense(800, "relu"), nn.Dense(10)]))
    assert {"⋮", "x₇₈₄", "800 × relu"} <= set(texts(wide)) and len(wide.graph.body) < 150
    deep = nn.Sequential([nn.Input(2), *(nn.Dense(2) for _ in range(30))])
    assert "21 more" in texts(nn.draw(deep))


def test_drawing_changes_no_gradient_weight_or_random_state():
    def trained(look):
        nn.utils.set_random_seed(1)
        model = nn.Sequential([nn.Input(2), nn.Dropout(0.5), nn.Residual(nn.Dense(2, "tanh"))])
        model.compile("adam", "mse")
        x = np.eye(2)
        loss = model(x).sum()
        loss.backward()
        if look:
            ag.draw(loss), ag.animate(loss), nn.draw(model), nn.animate(model, x, x)
        gradients = [weight.grad.copy() for weight in model.parameters()]
        model.fit(x, x, epochs=2, verbose=0)
        return gradients + model.get_weights()

    np.testing.assert_equal(trained(True), trained(False))


def test_parallel_layers_get_their_weights_and_only_true_wiring_is_drawn():
    class Gated(nn.Model):
        def __init__(self, join):
            self.a, self.b, self.join = nn.Dense(2), nn.Dense(2, "sigmoid"), join
            self.build((None, 2))

        def call(self, x):
            return self.join(self.a(x), self.b(x))

    straight, crossed = (
        nn.draw(Gated(join)) for join in (np.multiply, lambda a, b: a * b[:, ::-1])
    )
    assert "x again" in texts(straight) and straight.graph.source.count("penwidth") == 12
    assert [x.graph.source.count("dashed") for x in (straight, crossed)] == [3, 2]
