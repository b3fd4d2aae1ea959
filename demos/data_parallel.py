"""Data-parallel training on Dask: each worker finds the gradients of its own shard."""

import copy

import numpy as np
from dask.distributed import Client

import nn

STEPS = 20


def gradients(model, shard):
    return model.gradients(*shard)


if __name__ == "__main__":
    nn.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(1001, 4))
    y = np.sin(x.sum(1))
    model = nn.Sequential([nn.Input(4), nn.Dense(16, "tanh"), nn.Dense(1)])
    model.compile(nn.optimizers.Adam(0.01), "mse")
    alone = copy.deepcopy(model)
    alone.fit(x, y, batch_size=len(x), epochs=STEPS, verbose=0)

    parts = np.array_split(np.arange(len(x)), 2)
    sizes = [len(rows) for rows in parts]  # the loss is a mean, so a shard counts by its size
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        shards = client.scatter([(x[rows], y[rows]) for rows in parts])
        for _ in range(STEPS):
            found = client.gather([client.submit(gradients, model, s, pure=False) for s in shards])
            means = [np.average(parts, axis=0, weights=sizes) for parts in zip(*found)]
            model.optimizer.apply_gradients(zip(means, model.parameters()))

    gap = max(np.abs(a - b).max() for a, b in zip(model.get_weights(), alone.get_weights()))
    print(f"After {STEPS} steps, the weights differ from one process's by at most {gap:.1e}.")
