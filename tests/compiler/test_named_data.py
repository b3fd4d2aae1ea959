"""The data that a compiled function names is part of its signature, as an argument is."""

import argparse
import collections
import ctypes
import dataclasses
import decimal
import functools
import itertools
import logging
import os
import sys
import types
import warnings
import weakref
from unittest import mock

import numpy as np
import pytest

import autograd_lite as ag
import nn
from autograd_lite.compiler.snapshot import Snapshot

pytestmark = pytest.mark.filterwarnings("error")


def script(text):
    """The global variables of a program, in which `f` is compiled as `g` and `runs` counts it."""
    names = {"__name__": "script", "np": np, "ag": ag, "nn": nn, "runs": []}
    for module in argparse, collections, dataclasses, functools, itertools, logging, types:
        names[module.__name__] = module
    exec(f"{text}\ng = ag.jit(lambda x: runs.append(1) or f(x))", names)
    return names


CLASS = "class C:\n k = 1.0\n def times(self, x): return self.k * x\nc = C()\n"
CHANGES = [
    ("k = 1.0; f = lambda x: k * x", "k = 2.0"),
    ("k = 0.0; f = lambda x: ag.arctan2(k, -x)", "k = -0.0"),
    ("k = np.float32(1); f = lambda x: k * x", "k = np.float32(2)"),
    ("on = True; f = lambda x: x if on else -x", "on = False"),
    ("k = 1; f = lambda x: sum(k * x for _ in range(2))", "k = 2"),
    ("a = np.ones(3); f = lambda x: (a * x).sum()", "a[1] = 5"),
    ("a = np.ones((4, 4)); b = a[::2, ::2].T; f = lambda x: b.mean() * x", "a += 1"),
    ("a = np.eye(2)[:1] + np.zeros((2, 1)); f = lambda x: a[0, 1] * x + a[1, 0]", "a = a.T"),
    ("a = np.array([1.0, [2.0]], object); f = lambda x: a[1][0] * x", "a[1][0] = 3"),
    ("a = np.array([1.0, None]); f = lambda x: a[0] * x", "a[0] = 3.0"),
    ("a = np.ma.array([1.0, 3.0]); f = lambda x: float(a.mean()) * x", "a[0] = np.ma.masked"),
    ("a = [1.0]; f = lambda x: sum(a) * x", "a.append(2.0)"),
    ("a = {'k': [1.0]}; f = lambda x: a['k'][0] * x", "a['k'][0] = 2.0"),
    ("a = {1}; f = lambda x: max(a) * x", "a.add(2)"),
    ("a = {1: 2}; b = a.items(); f = lambda x: max(b)[1] * x", "a[1] = 3"),
    ("a = bytearray(1); f = lambda x: a[0] * x", "a[0] = 3"),
    ("a = collections.deque([1], 1); f = lambda x: a[0] * x", "a.append(2)"),
    ("a = collections.UserDict(k=1); f = lambda x: a['k'] * x", "a['k'] = 2"),
    ("a = types.SimpleNamespace(k=1); f = lambda x: a.k * x", "a.k = 2"),
    ("a = argparse.Namespace(k=1); f = lambda x: sum(vars(a).values()) * x", "a.j = 2"),
    ("a = argparse.Namespace(k1=1); f = lambda x: getattr(a, f'k{len(a.__doc__[:1])}')", "a.k1=2"),
    ("a = dataclasses.make_dataclass('A', 'k')(1); f = lambda x: dataclasses.astuple(a)", "a.k=2"),
    ("k = 1; f = lambda x: globals()['k'] * x", "k = 2"),
    ("import contextvars as c; k = c.ContextVar('k'); f = lambda x: k.get(1) * x", "k.set(2)"),
    ("f = lambda x: abs(x)", "abs = lambda x: -x"),
    ("act = np.sin; f = lambda x: act(x)", "act = np.cos"),
    ("act = ag.sin; f = lambda x: act(x)", "act = ag.cos"),
    ("w = ag.Value(1.0); f = lambda x: w * x", "w = ag.Value(2.0)"),
    ("w = ag.Tensor([1.0]); f = lambda x: len(w) * x", "w.data = [1.0, 1.0]"),
    ("k = 1; h = lambda x: k * x; f = lambda x: h(x)", "k = 2"),
    ("h = lambda x: x; f = lambda x: h(x)", "h = lambda x: -x"),
    ("k = 1; f = ag.grad(lambda x: k * x * x)", "k = 2"),
    ("k = 1; f = ag.jit(lambda x: k * x)", "k = 2"),
    ("k = 1; f = ag.define_op('scaled', lambda x: k * x, lambda y, x: k)", "k = 2"),
    ("k = 1; f = ag.grad(ag.define_op('sloped', lambda x: x, lambda y, x: k))", "k = 2"),
    ("k = [1]; f = functools.partial(lambda k, x: k[0] * x, k)", "k[0] = 2"),
    ("k = [1]; f = lambda x, k=k: k[0] * x", "k[0] = 2"),
    ("f = lambda x: f.k * x; f.k = 1", "f.k = 2"),
    ("f = (lambda k: lambda x: k * x)(1)", "f.__closure__[0].cell_contents = 2"),
    (CLASS + "f = c.times", "C.k = 2.0"),
    (CLASS + "f = c.times", "c.k = 2.0"),
    (CLASS + "f = lambda x: c.times(x)", "C.times = lambda self, x: -x"),
    ("k = 1\nclass C:\n p = property(lambda self: k)\nc = C(); f = lambda x: c.p * x", "k = 2"),
    ("k = 1\nclass C:\n def __init__(s): s.j = k\nf = lambda x: C().j * x", "k = 2"),
    ("k = 1\nclass C:\n def __call__(s, x): return k * x\nf = C()", "k = 2"),
    ("class C:\n __slots__ = 'k'\nc = C(); f = lambda x: getattr(c, 'k', 1) * x", "c.k = 2"),
    ("m = nn.Dense(1, 'tanh'); m([[1.0]]); f = lambda x: m(x * np.eye(1))", "m.activation = abs"),
]


@pytest.mark.parametrize(("start", "change"), CHANGES)
def test_a_change_is_noticed_and_nothing_else_is_traced_again(start, change):
    names = script(start)
    f, g, runs = names["f"], names["g"], names["runs"]
    before = g(3.0)
    g(3.0)
    assert len(runs) == 2
    exec(change, names)
    expected = f(3.0)
    assert g(3.0) != before
    assert g(3.0) == pytest.approx(getattr(expected, "raw", expected))
    assert len(runs) == 4


@pytest.mark.parametrize(
    ("start", "change"),
    [
        (CLASS + "c.steps = 0; f = c.times", "c.steps += 1"),
        (CLASS + "k = 0; f = lambda x: c.k * x", "k += 1"),
        ("k = 1.0; f = lambda x: k * x", "k = k + 0.0"),
        (CLASS + "k = 0\ndef f(x):\n new = type(c)()\n new.k = x\n return new.k", "k += 1"),
        ("f = lambda x: x * np.random.RandomState(0).randn()", "pass"),
        ("import random; f = lambda x: x * random.Random(0).random()", "pass"),
        ("w = ag.Value(1.0); f = lambda x: w * x", "w.data += 1"),
        ("r = np.random.default_rng(); f = lambda x: x if r else r.normal()", "r.normal()"),
        ("log = logging.getLogger('a'); log.debug(''); f = lambda x: log.debug('') or x", "pass"),
        (
            "m = nn.Sequential([nn.Input(1), nn.Dropout(0.5), nn.Dense(1)]); a = np.ones((4, 1))\n"
            "m.compile('adam', 'mse'); f = lambda x: m(x * a, training=True)",
            "m.fit(a, a, verbose=0)",
        ),
    ],
)
def test_a_change_that_cannot_matter_costs_no_trace(start, change):
    names = script(start)
    for _ in range(4):
        exec(change, names)
        names["g"](3.0)
    assert len(names["runs"]) == 2


def test_an_earlier_value_finds_its_code_again():
    names = script("k = 1; f = lambda x: k * x")
    for names["k"] in [1, 2] * 3:
        assert names["g"](3.0) == 3 * names["k"]
    assert len(names["runs"]) == 4


def test_an_array_that_is_changed_later_does_not_spoil_earlier_code():
    names = script("a = np.array([1.0, 2.0]); f = lambda x: [a, a * x]")
    names["g"](1.0)
    exec("a += 5; a = np.array([1.0, 2.0])", names)
    assert np.array(names["g"](1.0)).tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize("use", ["import lib\nf = lambda x: lib.h(x)", "from lib import h as f"])
def test_a_helper_is_followed_wherever_it_is_installed(use, monkeypatch):
    lib = types.ModuleType("lib")
    lib.__file__ = "/usr/lib/python3/site-packages/lib.py"
    exec("k = 1\ndef h(x): return k * x", vars(lib))
    monkeypatch.setitem(sys.modules, "lib", lib)
    inside = "def f(x):\n import lib\n return lib.k * x"
    functions = [script(text)["g"] for text in (use, inside)]
    for lib.k in 1, 2:
        assert [g(3.0) for g in functions] == [3 * lib.k] * 2


def test_a_large_librarys_objects_are_watched_but_its_code_is_not_followed():
    bell = pytest.importorskip("scipy.stats").norm(loc=1.0)

    def f(x):
        return float(bell.mean()) * x

    assert len(Snapshot(f).found) < 500
    g = ag.jit(f)
    assert g(1.0) == 1
    bell.kwds["loc"] = 2.0
    assert g(1.0) == 2


@pytest.mark.parametrize("use", ["big.times(x)", "big.Settings.gain * x", "big.settings['k'] * x"])
def test_a_large_librarys_settings_are_watched_where_they_are_read(use, monkeypatch):
    big = types.ModuleType("big")
    big.__version__ = "1.0"
    exec("class Settings: gain = 1\nsettings = {'k': 1}", vars(big))
    exec("def times(x): return Settings.gain * x", vars(big))
    for name in ["big", *(f"big.part{at}" for at in range(40))]:
        monkeypatch.setitem(sys.modules, name, big)
    names = script(f"import big; f = lambda x: {use}")
    for k in 1, 1, 2, 2:
        big.Settings.gain = big.settings["k"] = k
        assert names["g"](3.0) == 3 * k
    assert len(names["runs"]) == 4


@pytest.mark.parametrize(
    "read",
    [
        "float(path.read_text())",
        "np.loadtxt(str(path))",
        "path.stat().st_size",
        "np.fromfile(str(path), np.uint8).size",
        "read(str(path)); from numpy import loadtxt as read",
        "read(); read = functools.partial(np.loadtxt, 'gain.txt')",
    ],
)
def test_a_file_is_read_at_every_call(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = script(f"f = lambda x: x * {read}")
    names["path"] = path = tmp_path / "gain.txt"
    for text in "1", "02", "003":
        path.write_text(text)
        assert names["g"](1.0) == len(text)


@pytest.mark.parametrize(
    "value",
    [
        "datetime.date.today().year",
        "int(time.time() / 1e9)",
        "(time.monotonic() > 0)",
        "np.datetime64('today').astype(int)",
        "np.array('NOW', 'datetime64[s]').astype('datetime64[Y]').astype(int)",
        "now().year; now = functools.partial(datetime.datetime.now)",
        "np.random.default_rng().integers(1)",
    ],
)
def test_the_date_or_a_new_generator_is_never_frozen_though_two_runs_agree(value):
    names = script(f"import datetime, time; f = lambda x: x * {value}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(5):
            names["g"](1.0)
    assert len(names["runs"]) == 6


@pytest.mark.parametrize(
    "read", ["getattr(B, f'w{1 + 1}')", "globals()[f'w{1 + 1}']", "eval('w2 + 0')"]
)
def test_a_name_that_is_computed_is_watched(read):
    names = script(f"class B: pass\nf = lambda x: x * {read}")
    for k in 1, 2:
        names["B"].w2 = names["w2"] = k
        assert names["g"](3.0) == 3 * k


def test_a_value_that_c_keeps_is_read_at_every_call():
    gain = ctypes.c_double(1.0)
    pointer = ctypes.pointer(gain)
    f = ag.jit(lambda x: x * pointer[0])
    for gain.value in 1.0, 1.0, 2.0:
        assert f(3.0) == 3 * gain.value


@pytest.mark.parametrize(
    ("start", "change"),
    [
        (
            "from xml.etree.ElementTree import Element\n"
            "e = Element('e', k='1'); f = lambda x: x * float(e.get('k'))",
            "e.set('k', '5')",
        ),
        (
            "import decimal; f = lambda x: x * float(decimal.Decimal(1) / 3)",
            "decimal.getcontext().prec = 1",
        ),
        (
            "path.write_text('1'); k = functools.cache(lambda: float(path.read_text()))\n"
            "f = lambda x: x * k()",
            "path.write_text('5'); k.cache_clear(); k()",
        ),
    ],
)
def test_what_pythons_own_c_code_keeps_is_never_frozen(start, change, tmp_path):
    with decimal.localcontext():
        names = script(f"import pathlib; path = pathlib.Path({str(tmp_path)!r}) / 'k'\n{start}")
        before = [names["g"](2.0) for _ in range(3)][-1]
        exec(change, names)
        assert names["g"](2.0) == names["f"](2.0) != before


def test_a_mock_or_a_dead_proxy_does_not_stop_the_walk():
    settings = {"mock": mock.MagicMock(k=2.0), "gone": weakref.proxy(argparse.Namespace())}
    assert ag.jit(lambda x: x * settings["mock"].k)(2.0) == 4


def test_to_c_refuses_a_new_generator_though_two_runs_agree():
    with pytest.raises(ag.TraceError, match="draws random numbers"):
        ag.to_c(lambda x: x * (np.random.default_rng().random() < 2), 1.0)


def test_a_table_that_an_extension_keeps_is_read_at_every_call(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "gains.h5", "w") as file:
        gains = file.create_dataset("gains", data=[1.0])
        f = ag.jit(lambda x: x * gains[0])
        for gains[0] in 1.0, 1.0, 2.0:
            assert f(3.0) == 3 * gains[0]


def test_scipys_c_code_does_not_make_a_function_slow():
    pytest.importorskip("scipy")
    names = script("import scipy.special; f = lambda x: x * scipy.special.gamma(3.0)")
    assert [names["g"](1.0) for _ in range(5)] == [2] * 5
    assert len(names["runs"]) == 2


def test_what_a_function_stores_is_that_of_its_latest_call():
    names = script(CLASS + "def f(x):\n global last\n c.last = last = x * x\n return x")
    for x in 1.0, 2.0, 3.0:
        names["g"](x)
    assert names["c"].last.item() == names["last"].item() == 9


def test_an_attribute_that_only_a_format_string_names_is_watched():
    names = script(CLASS + "c.gain = 1; f = lambda x: x * float('{0.gain:.1f}'.format(c))")
    for names["c"].gain in 1, 2:
        assert names["g"](3.0) == 3 * names["c"].gain


def test_an_environment_variable_is_watched(monkeypatch):
    f = ag.jit(lambda x: float(os.getenv("GAIN", "1")) * x)
    assert f(3.0) == 3
    monkeypatch.setenv("GAIN", "2")
    assert f(3.0) == 6


def test_a_table_in_a_closure_is_watched():
    table = pytest.importorskip("pandas").DataFrame({"a": [1.0, 2.0]})
    f = ag.jit(lambda x: float(table["a"].sum()) * x)
    assert f(1.0) == 3
    table.loc[0, "a"] = 5.0
    assert f(1.0) == 7
    f = ag.jit(lambda w: w[table["a"].astype("category").cat.codes.to_numpy()])
    assert f(np.arange(2.0)).tolist() == [1, 0]


@pytest.mark.parametrize(
    "start",
    [
        "n = 0\ndef f(x):\n global n\n n += 1\n return x * (n > 3)",
        "n = []\ndef f(x):\n n.append(1)\n return x * (len(n) // 3)",
        "n = np.zeros(1)\ndef f(x):\n n[0] += 1\n return x * n[0]",
        "n = itertools.count(); f = lambda x: x * (next(n) // 3)",
        "n = (k // 3 for k in range(9)); f = lambda x: x * next(n)",
        CLASS + "def f(x):\n c.k = c.k + 1\n return c.times(x)",
        CLASS + "def f(x):\n c.k = c.k * x\n return c.k",
    ],
)
def test_a_function_with_state_gives_what_it_would_give_eagerly(start):
    f, g = script(start)["f"], script(start)["g"]
    assert [g(2.0) for _ in range(6)] == [f(2.0) for _ in range(6)]


def test_two_runs_that_differed_once_are_not_trusted_again():
    f = ag.jit(lambda x: x * np.random.default_rng().integers(2**40) % 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert {f(1.0) for _ in range(40)} == {0, 1}
