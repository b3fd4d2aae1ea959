"""What attaches to the engine from outside: operators, guards, modes, pickling and transforms."""
