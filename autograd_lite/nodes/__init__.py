"""The methods of nodes that the engine looks up in its table."""
