"""What trains a model: the loop, losses, optimizers, metrics, callbacks and data."""
