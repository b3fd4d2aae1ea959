"""A transformer of one block learns to reverse digits, and prints the rules by which it learnt."""

import argparse
import io
import sys

import numpy as np

import nn

if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(encoding="utf-8")  # for δ and ᵀ, where the output is redirected

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--task", choices=["reverse", "sort"], default="reverse")
options = parser.parse_args()

LENGTH, WIDTH = 8, 32


class Transformer(nn.Model):
    def __init__(self):
        super().__init__()
        self.digits, self.places = nn.Embedding(10, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.attention = nn.MultiHeadAttention(num_heads=2, key_dim=12)
        self.feed_forward = nn.Sequential([nn.Dense(2 * WIDTH, "relu"), nn.Dense(WIDTH)])
        self.first_norm, self.second_norm = nn.LayerNormalization(), nn.LayerNormalization()
        self.choice = nn.Dense(10, "softmax")

    def call(self, x):
        # Attention alone cannot tell one place from another, so each place has a vector too.
        tokens = self.digits(x) + self.places(np.arange(LENGTH))
        mixed = tokens + self.attention(tokens, tokens)
        normed = self.first_norm(mixed)
        refined = normed + self.feed_forward(normed)
        tokens.label, mixed.label, normed.label, refined.label = "X", "M", "N", "R"
        return self.choice(self.second_norm(refined))


nn.utils.set_random_seed(options.seed)
numbers = np.random.default_rng(options.seed).choice(10**LENGTH, 6000, replace=False)
x = numbers[:, None] // 10 ** np.arange(LENGTH) % 10
y = x[:, ::-1] if options.task == "reverse" else np.sort(x)
(x_train, x_test), (y_train, y_test) = np.split(x, [5000]), np.split(y, [5000])

model = Transformer()
# The model has a layer that is defined here, so we must say that it keeps no state between calls.
model.compile(
    nn.optimizers.Adam(0.003),
    "sparse_categorical_crossentropy",
    metrics=["accuracy"],
    backend="numpy",
)
model.fit(x_train, y_train, batch_size=50, epochs=options.epochs, verbose=2)

print(f"\n{nn.derive(model)}\n")
answers = model.predict(x_test, verbose=0).argmax(-1)
for question, answer in zip(x_test[:3], answers):
    print(question, "->", answer)
right = np.all(answers == y_test, axis=1)
print(f"{options.task}: {right.sum()} of {len(right)} unseen sequences are right in every digit")
