import itertools
import os
import re
import runpy
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import scipy.special

import autograd_lite as ag
import nn
from autograd_lite.viz import set_renderer
from autograd_lite.viz.palette import LIT, NEGATIVE, NOT_FINITE, POSITIVE
from nn.teaching.pictures.placing import clear_spots

ROOT = Path(__file__).parents[2]
NETS = runpy.run_path(ROOT / "tests" / "nn" / "teaching" / "complex_nets.py")["NETS"]
HARD_LABELS = ["<in> to <out>", "dir\\", "net::w", "a|b{c}", "</script>", "señal δ"]
HARD_LABELS += ['a"; import os #', "\\N \\G \\n", "&amp; ]]>", "$style"]


def texts(drawing):
    root = ET.fromstring(drawing._repr_svg_())
    return [x.text.strip() for x in root.iter("{http://www.w3.org/2000/svg}text")]


def weight_lines(drawing):
    return [x for x in drawing.graph.body if "dir=none" in x and "penwidth" in x]


def dense(*widths):
    nn.utils.set_random_seed(0)
    return nn.Sequential([nn.Input(widths[0]), *(nn.Dense(n, "sigmoid") for n in widths[1:])])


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


@pytest.mark.skipif(not shutil.which("dot"), reason="dot is not on the PATH")
def test_without_pygraphviz_dot_renders(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "value 2" in texts(ag.draw(ag.Value(2))) and "ŷ" in texts(nn.draw(dense(2, 1)))


def test_without_any_graphviz_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    for show in lambda: texts(ag.draw(ag.Value(2))), lambda: ag.animate(ag.Value(2)):
        with pytest.raises(RuntimeError, match=r"pip install pygraphviz.*apk add graphviz"):
            show()
    assert "value 2" in ag.draw(ag.Value(2)).graph.source


@pytest.mark.parametrize(("make", "name"), [(ag.draw, "a.svg"), (ag.animate, "a.html")])
def test_a_failed_save_leaves_the_older_file_whole(make, name, tmp_path):
    resource, picture = pytest.importorskip("resource"), make(ag.Value(1) * 2)
    (path := tmp_path / name).write_text("older")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))  # as on a full disk
        try:
            picture.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "older" and list(tmp_path.iterdir()) == [path]


def test_a_caller_may_supply_the_function_that_lays_out_dot(monkeypatch):
    calls = []

    def render(dot, kind):
        calls.append((dot, kind))
        return '<?xml version="1.0"?><svg>mine</svg>'

    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    set_renderer(render)
    try:
        assert ag.draw(ag.Value(2))._repr_svg_() == "<svg>mine</svg>"
        assert "mine" in nn.animate(dense(1, 1), [1.0], 1)._repr_html_()
    finally:
        set_renderer(None)
    assert {kind for _, kind in calls} == {"svg"}
    assert "layout=dot" in calls[0][0] and "layout=nop2" in calls[1][0]
    with pytest.raises(TypeError, match="function"):
        set_renderer("dot")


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
    shown = texts(nn.draw(deep))
    assert "20 more" in shown and shown.count("2 × linear") == 10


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
        nn.draw(Gated(join), view="units") for join in (np.multiply, lambda a, b: a * b[:, ::-1])
    )
    assert "x again" in texts(straight) and len(weight_lines(straight)) == 12
    # Unit to unit where that is true, and else through a box. One more dash brings the other layer.
    assert [x.graph.source.count("dashed") for x in (straight, crossed)] == [2 + 1, 4 + 1]


def test_without_gradients_only_the_forward_circuit_is_drawn():
    root = ag.tanh(ag.Value(0.5, "x") * 3)
    assert "dir=back" in ag.draw(root).graph.source
    drawing = ag.draw(root, gradients=False)
    assert "value 1.5" in texts(drawing) and "dir=back" not in drawing.graph.source
    assert not any("grad" in text for text in texts(drawing))


def test_nodes_with_one_label_are_told_apart():
    (formula,) = [x for x in texts(ag.draw(ag.Value(1, "w") * ag.Value(2, "w"))) if "=" in x]
    first, second = formula.removeprefix("L = ").split(" × ")
    assert first != second and first[0] == second[0] == "w"


def test_weights_are_numbers_symbols_or_left_out():
    model = dense(2, 1, 1)
    model.set_weights([[[0.25], [-0.5]], [0.75], [[2.5]], [1.5]])
    numbers = {"0.25", "−0.5", "0.75", "2.5", "1.5"}
    assert numbers | {"y", "L"} <= set(texts(nn.draw(model)))
    symbols = set(texts(nn.draw(model, weights="symbols", notation="lecture")))
    assert {"w⁽¹⁾₀", "w⁽¹⁾₁", "w⁽¹⁾₂", "w⁽²⁾₀", "w⁽²⁾₁"} <= symbols
    assert not numbers & (symbols | set(texts(nn.draw(model, weights=None))))
    for wrong in {"weights": "letters"}, {"view": "circles"}:
        with pytest.raises(ValueError, match=r"symbols|blocks"):
            nn.draw(model, **wrong)


def test_many_weights_go_into_a_table_or_get_a_word_on_why_not():
    model = dense(4, 3)
    model.set_weights([np.arange(101, 113).reshape(4, 3), [201, 202, 203]])
    assert {str(x) for x in [*range(101, 113), 201, 202, 203]} <= set(texts(nn.draw(model)))
    assert any("too many" in text for text in texts(nn.draw(dense(30, 3))))


def test_labels_keep_off_crossings_and_off_each_other():
    segments = [[(0, a), (300, b)] for a in (-50, 50) for b in (-50, 50)]
    spots = np.array(clear_spots(segments, (42, 14)))
    for first, second in itertools.combinations(spots, 2):
        assert np.any(np.abs(first - second) > (42, 14))
    assert all(np.any(np.abs(spot - (150, 0)) > (21, 7)) for spot in spots)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("convolutional", {"n×10×10×1", "n×8×8×2", "n×3×3×3", "n×27"}),
        ("convolutional", {"Conv2D 1", "3×3, relu", "Conv2D 2", "3×3, tanh", "2×2", "Dense 1"}),
        ("transformer", {*"QKVSA", "softmax", "gelu", "MultiHeadAttention 1"}),
        ("lstm", {"n×6×2", "n×3", "t = 1, …, 6", "LSTM 1", "sigmoid, tanh"}),
        ("gru", {"n×6×2", "n×3", "t = 1, …, 6"}),
        ("transformer", {"n×6", "n×6×4", "n×6×5", "+"}),
    ],
)
def test_blocks_show_their_shapes_windows_activations_and_loops(name, expected):
    assert expected <= set(texts(nn.draw(NETS[name](6))))


@pytest.mark.parametrize("make", [lambda: dense(2, 2, 1), lambda: NETS["transformer"](3)])
def test_a_model_that_is_made_twice_is_drawn_with_the_same_names(make):
    first, second = (texts(nn.draw(make(), weights=None)) for _ in range(2))
    assert first == second and not any(re.search(r"[a-z]_\d", text) for text in first)


def tensor_graph():
    x, w = ag.Tensor(np.arange(12.0).reshape(4, 3), "x"), ag.Tensor(np.eye(3) / 7, "W")
    return ag.mean((ag.softmax(ag.tanh(x @ w + 1) @ w) - 1) ** 2)


def short_chain():
    x = ag.Value(0.5, "x")
    for _ in range(60):
        x = ag.sin(x)
    return x


@pytest.mark.parametrize("make", [tensor_graph, short_chain])
def test_a_long_graph_is_cut_into_rows_that_fit_a_slide_and_read_downwards(make):
    root = ET.fromstring(ag.draw(make())._repr_svg_())
    _, _, width, height = map(float, root.get("viewBox").split())
    assert 1 < width / height < 3
    headings = {
        int(found[1]): float(x.get("y"))
        for x in root.iter("{http://www.w3.org/2000/svg}text")
        if (found := re.match(r"t(\d+) =", x.text))
    }
    downs = np.diff([headings[at] for at in sorted(headings)])
    assert downs.min() > -40 and downs.max() > 40  # A box may stand a little higher in its row.


def test_a_leaf_stands_in_the_row_of_its_first_user():
    y = ag.Value(0.5, "x")
    for at in range(20):
        y = y * ag.Value(1.1, f"w{at}")
    shown = [text.strip() for text in texts(ag.draw(y))]
    assert any("continued from another row" in text for text in shown)
    assert [shown.count(f"w{at}") for at in range(20)] == [1] * 20


def test_a_slide_has_the_grids_with_the_window_lit():
    model = NETS["convolutional"](2)
    slide = nn.animate(model, np.arange(36.0).reshape(6, 6, 1), [0, 1]).frames[1]
    assert {str(number) for number in range(36)} <= set(texts(slide))
    assert slide.graph.source.count(LIT) == 9 + 9 + 1 + 1


def test_there_is_a_frame_for_each_step_with_what_is_known_by_then():
    x = ag.Value(3.0, "x")
    frames = ag.animate(x * x).frames
    assert len(frames) == 4 and len(frames[1:3]) == 2
    is_hidden = ['"transparent">grad 6' in frame.graph.source for frame in frames]
    assert is_hidden == [True, True, True, False]
    assert "Backward: x" in texts(frames[-1])


def test_one_colour_scale_shows_a_vanishing_gradient():
    source = nn.animate(dense(1, 1, 1, 1, 1, 1), [1.0], 1).frames[-2].graph.source
    colours = re.findall(r'bgcolor="#(\w+)">(?:s\d|δ) =', source)
    paleness = [min(bytes.fromhex(colour)) for colour in colours]
    assert len(paleness) == 5 and paleness[0] > paleness[2] > paleness[4]


def test_a_bare_example_may_have_one_input_and_two_targets_or_be_an_image():
    model = dense(1, 2)
    pages = [nn.animate(model, *xy)._repr_html_() for xy in [([1.0], [0, 1]), ([[1.0]], [[0, 1]])]]
    assert pages[0] == pages[1]
    model, image = NETS["convolutional"](2), np.ones((6, 6, 1))
    assert str(nn.explain(model, image, [0, 1])) == str(nn.explain(model, [image], [[0, 1]]))


def test_a_perceptron_is_drawn_and_animated():
    perceptron = nn.Perceptron()
    perceptron.w = [-1.5, 0.25, 0.75]
    assert {"−1.5", "0.25", "0.75", "1 × step"} <= set(texts(nn.draw(perceptron)))
    assert "Update" in nn.animate(perceptron, [1, 1], 1)._repr_html_()


def test_a_path_may_start_in_the_home_folder(tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    ag.draw(ag.Value(1)).save("~/a.dot")
    ag.animate(ag.Value(1)).save("~/a.html")
    assert sorted(x.name for x in tmp_path.iterdir()) == ["a.dot", "a.html"]


@pytest.mark.skipif(sys.platform != "linux", reason="Fontconfig finds the fonts only on Linux")
def test_a_png_without_fonts_is_refused(tmp_path):
    pytest.importorskip("pygraphviz")
    (settings := tmp_path / "none.conf").write_text(
        "<fontconfig><cachedir>.</cachedir></fontconfig>"
    )
    program = [sys.executable, "-c", "from autograd_lite import *; draw(Value(1)).save('a.png')"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "FONTCONFIG_FILE": str(settings)}
    ended = subprocess.run(program, cwd=tmp_path, env=environment, capture_output=True)
    assert b"No font is installed" in ended.stderr and not (tmp_path / "a.png").exists()


def test_drawings_take_a_language_and_decimals():
    model = dense(1, 1)
    model.set_weights([[[0.126]], [2]])
    assert {"entrada", "pérdida", "0.13", "2.00"} <= set(
        texts(nn.draw(model, decimals=2, language="es"))
    )
    assert "valor 1" in texts(ag.draw(ag.Value(1), language="es"))


def test_the_graphs_of_two_equal_models_have_the_same_names():
    def drawn():
        nn.utils.set_random_seed(0)
        model = nn.Sequential([nn.Dense(2, "tanh"), nn.Dense(2), nn.Dense(1, name="out_3")])
        return texts(ag.draw(model(np.ones((1, 2)))))

    assert drawn() == drawn()
    assert {"dense1.kernel", "dense2.bias", "out_3.kernel"} <= set(drawn())


def values_in(drawing):
    return [x.removeprefix("value ") for x in texts(drawing) if x.startswith("value ")]


def test_after_an_update_a_picture_shows_the_numbers_that_the_ops_read():
    x = ag.Value(3.0, "x")
    y = x * x
    before = [values_in(frame) for frame in ag.animate(y).frames]
    assert "has changed" not in ag.draw(y).graph.source
    x.data = 5.0
    assert values_in(ag.draw(y)) == ["3", "9"] and "has changed" in ag.draw(y).graph.source
    assert [values_in(frame) for frame in ag.animate(y).frames] == before


@pytest.mark.parametrize("f", [lambda x: x[0] * x[1], lambda x: x[0] + (x * x).sum()])
def test_an_array_that_was_indexed_and_then_changed_in_place_is_shown_as_it_was(f):
    x = ag.Tensor([1.0, 2.0], "x")
    y = f(x)
    before = values_in(ag.draw(y))
    x.data -= 0.5
    assert values_in(ag.draw(y)) == before


def test_a_node_that_was_read_with_two_values_has_a_box_for_each():
    x = ag.Value(3.0, "x")
    h = x * 2
    x.data, h.data = 5.0, 7.0
    drawing = ag.draw(h * x)
    assert sorted(values_in(drawing)) == ["3", "35", "5", "6", "7"]
    assert {"x", "x_2", "t2 = assigned(t1)", "grad 10", "grad 7"} <= set(texts(drawing))
    assert len(ag.animate(h * x).frames) == 9


def test_gradients_of_a_loss_outside_the_picture_get_a_caption():
    y = ag.Tensor([1.0, 2.0], "x") ** 2
    y.label = "y"
    (y * [3, 5]).sum().backward()
    assert "of L, which is not drawn. They start from y.grad" in ag.draw(y).graph.source
