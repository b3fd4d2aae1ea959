"""Property tests of gradients, for your own functions and ops. These need Hypothesis."""

from autograd_lite.testing.strategies import arrays, broadcastable_shapes, check_gradients, graphs

__all__ = ["check_gradients", "arrays", "broadcastable_shapes", "graphs"]
