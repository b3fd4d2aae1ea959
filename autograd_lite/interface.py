"""All that `nn` uses of this package beyond its public names. It is not for users."""

from autograd_lite.compiler.program import lower
from autograd_lite.compiler.runner import Runner
from autograd_lite.core.floats import (
    Array,
    Shape,
    abridged,
    as_floats,
    as_operand,
    filled,
    form,
    holds_nodes,
    nodes_among,
    shape_of,
)
from autograd_lite.core.gradients import differentiable, pull_back
from autograd_lite.core.guards import awaiting_a_step
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.order import order_since
from autograd_lite.core.state import EVER_NEW, globals_of, is_users
from autograd_lite.core.trees import flatten
from autograd_lite.engine import Backward, Node, Operand, raw, serials
from autograd_lite.formulas import expressions
from autograd_lite.formulas.derivation import Derivation, worked
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed
from autograd_lite.formulas.marking import Exercise, Marks
from autograd_lite.formulas.meanings import with_meanings
from autograd_lite.formulas.names import ROWS, Name, Names, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.python import Python
from autograd_lite.formulas.respelling import respelled
from autograd_lite.formulas.rolling import over_layers, over_time
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.formulas.steps import Steps
from autograd_lite.formulas.typography import lowered, with_gaps
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.graph.axes import AnyRows, early_leaf
from autograd_lite.graph.loops import Loop, loops_in
from autograd_lite.graph.tracing import Trace, drawn
from autograd_lite.ops.activations import gelu_op, silu
from autograd_lite.ops.convolution import convolve
from autograd_lite.ops.lookup import lookup
from autograd_lite.ops.normalization import standardize
from autograd_lite.ops.piecewise import equal
from autograd_lite.ops.pooling import average_pool, max_pool
from autograd_lite.ops.probabilities import sigmoid_cross_entropy, softmax_cross_entropy
from autograd_lite.ops.record import Primitive
from autograd_lite.ops.shapes import unbroadcast
from autograd_lite.testing.checker import Vector, joined, rounding_noise
from autograd_lite.testing.comparison import Comparison, Report
from autograd_lite.viz import palette
from autograd_lite.viz.animation import Animation, Step, pages_of
from autograd_lite.viz.drawing import Drawing, shortened, summary
from autograd_lite.viz.figure import Box, Cell, Figure, Point
from autograd_lite.viz.folding import ends, nearest

__all__ = [
    # The engine
    "Backward", "Node", "Operand", "order_since", "raw", "serials",
    # Operands, modes and gradients
    "Array", "Shape", "abridged", "as_floats", "as_operand", "awaiting_a_step", "differentiable",
    "filled", "flatten", "form", "holds_nodes", "mode", "nodes_among", "pull_back", "shape_of",
    "switch",
    # Ops that only layers and losses need
    "Primitive", "average_pool", "convolve", "equal", "gelu_op", "lookup", "max_pool",
    "sigmoid_cross_entropy", "silu", "softmax_cross_entropy", "standardize", "unbroadcast",
    # The trace
    "AnyRows", "Loop", "Trace", "drawn", "early_leaf", "loops_in",
    # What users' code can reach
    "EVER_NEW", "globals_of", "is_users",
    # The compiler
    "Runner", "lower",
    # The printer
    "Derivation", "Equations", "Exercise", "Line", "Marks", "Name", "Names", "Notation", "Python",
    "ROWS", "Section", "Source", "Steps", "Words", "derivative", "expressions", "factors_in",
    "listed", "lowered", "over_layers", "over_time", "renamed", "respelled", "say", "with_gaps",
    "with_gradients", "with_meanings", "worked",
    # Pictures
    "Animation", "Box", "Cell", "Drawing", "Figure", "Point", "Step", "ends", "nearest", "pages_of",
    "palette", "shortened", "summary",
    # The checker
    "Comparison", "Report", "Vector", "joined", "rounding_noise",
]  # fmt: skip
