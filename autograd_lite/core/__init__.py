"""The engine. Read it in this order: node, op, backward, transforms."""
