"""An exercise on one step of backpropagation, with its key, in English and in Spanish."""

import sys
from pathlib import Path

import nn

sys.stdout.reconfigure(encoding="utf-8")
Path("figures").mkdir(exist_ok=True)

model = nn.Sequential([nn.Input(2), nn.Dense(2, "sigmoid"), nn.Dense(1, "sigmoid")])
model.set_weights([[[0.1, 0.4], [-0.2, 0.3]], [0.0, 0.1], [[0.5], [-0.6]], [0.2]])

# This student slipped in a1, and went on correctly from there.
answers = {"a1": [0.0, 0.55], "z1": [0.5, 0.634], "a2": 0.07}

for language in "en", "es":
    key = nn.explain(model, [1.0, 0.5], 1.0, learning_rate=0.5, decimals=3, language=language)
    key.question().save(f"figures/exercise_{language}.tex")
    key.save(f"figures/key_{language}.tex")
    print(key.question(), key.check(answers, decimals=3), sep="\n\n", end="\n\n")
print("Set the sheets in figures/ with pdflatex.")
