"""What the readers of a graph share: the trace, named axes, simplification and safe names."""
