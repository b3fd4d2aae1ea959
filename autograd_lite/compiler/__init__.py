"""Trace a function, simplify its graph, and run it as generated NumPy or C source."""
