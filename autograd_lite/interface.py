"""All that `nn` uses of this package beyond its public names. It is not for users."""

from autograd_lite.compiler.program import lower
from autograd_lite.compiler.runner import Runner
from autograd_lite.core.floats import (
    FLOAT32,
    FLOAT64,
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
from autograd_lite.core.state import EVER_NEW, globals_of, is_users
from autograd_lite.core.trees import flatten
from autograd_lite.engine import Backward, Node, Operand, raw, serials, topological_order
from autograd_lite.formulas import expressions
from autograd_lite.formulas.derivation import Derivation, worked
from autograd_lite.formulas.equations import Equations, Moment, Source
from autograd_lite.formulas.expressions import Term
from autograd_lite.formulas.lines import Line, Section, Side, factors_in, renamed, with_factors
from autograd_lite.formulas.marking import Exercise, Marks
from autograd_lite.formulas.meanings import with_meanings
from autograd_lite.formulas.names import ROWS, Name, Names, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.python import Python
from autograd_lite.formulas.respelling import respelled
from autograd_lite.formulas.rolling import Index, Roller, step_of
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.formulas.steps import Steps
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.typography import lowered, raised, with_gaps
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.graph.axes import AnyRows, early_leaf
from autograd_lite.graph.repeats import repeats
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
from autograd_lite.testing.comparison import TOLERANCE, Comparison, Report, report
from autograd_lite.viz.animation import Animation, Step, pages_of
from autograd_lite.viz.drawing import (
    BACKWARD,
    FAINT,
    HEADINGS,
    INK,
    NEGATIVE,
    POSITIVE,
    WHITE,
    Drawing,
    Scale,
    shortened,
    summary,
)
from autograd_lite.viz.figure import Box, Cell, Figure, Point
from autograd_lite.viz.folding import ends, nearest

__all__ = [
    # The engine
    "Backward", "Node", "Operand", "raw", "serials", "topological_order",
    # Operands, modes and gradients
    "Array", "FLOAT32", "FLOAT64", "Shape", "abridged", "as_floats", "as_operand", "differentiable",
    "filled", "flatten", "form", "holds_nodes", "mode", "nodes_among", "pull_back", "shape_of",
    "switch",
    # Ops that only layers and losses need
    "Primitive", "average_pool", "convolve", "equal", "gelu_op", "lookup", "max_pool",
    "sigmoid_cross_entropy", "silu", "softmax_cross_entropy", "standardize", "unbroadcast",
    # Guards
    "awaiting_a_step",
    # The trace
    "AnyRows", "Trace", "drawn", "early_leaf", "repeats",
    # What users' code can reach
    "EVER_NEW", "globals_of", "is_users",
    # The compiler
    "Runner", "lower",
    # The printer
    "Derivation", "Equations", "Exercise", "Index", "Line", "Marks", "Moment", "Name", "Names",
    "Notation", "Python", "ROWS", "Roller", "Section", "Side", "Source", "Steps", "Term", "Text",
    "Words", "derivative", "expressions", "factors_in", "listed", "lowered", "raised", "renamed",
    "respelled", "say", "step_of", "with_factors", "with_gaps", "with_gradients", "with_meanings",
    "worked",
    # Pictures
    "Animation", "BACKWARD", "Box", "Cell", "Drawing", "FAINT", "Figure", "HEADINGS", "INK",
    "NEGATIVE", "POSITIVE", "Point", "Scale", "Step", "WHITE", "ends", "nearest", "pages_of",
    "shortened", "summary",
    # The checker
    "Comparison", "Report", "TOLERANCE", "Vector", "joined", "report", "rounding_noise",
]  # fmt: skip
