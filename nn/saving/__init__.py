"""The saved format: its table, and writing and reading through it."""
