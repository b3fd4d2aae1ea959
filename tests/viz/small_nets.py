"""Nets that are small enough for a student to work through by hand."""

import nn


class SelfAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiHeadAttention(1, 2)

    def call(self, x):
        return self.attention(x, x)


def net(shape, *layers):
    nn.utils.set_random_seed(1)
    return nn.Sequential([nn.Input(shape), *layers, nn.Dense(1, "sigmoid")])


SMALL = {
    "cnn": lambda: net(
        (5, 5, 1), nn.Conv2D(1, 2, activation="relu"), nn.MaxPooling2D(), nn.Flatten()
    ),
    "rnn": lambda: net((3, 2), nn.SimpleRNN(2)),
    "lstm": lambda: net((2, 2), nn.LSTM(2)),
    "attention": lambda: net((3, 2), SelfAttention(), nn.Flatten()),
    "normalisation": lambda: net((2,), nn.Dense(2), nn.BatchNormalization()),
}
