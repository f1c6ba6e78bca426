"""The peers' side of benchmarks/estimators.py. Prints one job's seconds and its answers."""

import json
import sys
import warnings

import numpy as np
from measure import timed

warnings.simplefilter("ignore")


def grnn_fit(X, y, queries, seed):
    from pyGRNN import GRNN

    seconds, model = timed(lambda: GRNN().fit(X, y))
    return seconds, model.predict(queries)


def grnn_predict(X, y, queries, seed):
    from pyGRNN import GRNN

    # MATLAB's spread of 0.5, as a standard deviation.
    model = GRNN(calibration="None", sigma=0.5 / np.sqrt(np.log(4))).fit(X, y)
    return timed(lambda: model.predict(queries), repeats=3)


def mlp(X, y, queries, seed):
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    network = MLPRegressor(
        hidden_layer_sizes=(15,), activation="tanh", solver="lbfgs", max_iter=500, random_state=seed
    )
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler()
    )
    return timed(lambda: model.fit(X, y), repeats=3)[0], model.predict(queries)


def genetic_stage(X, y, queries, seed):
    import pygad

    rows, targets = (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()

    def network(genes, inputs):
        hidden = np.tanh(inputs @ genes[:150].reshape(10, 15) + genes[150:165])
        return hidden @ genes[165:180] + genes[180]

    search = pygad.GA(
        num_generations=100,
        sol_per_pop=50,
        num_parents_mating=10,
        num_genes=181,
        init_range_low=-1,
        init_range_high=1,
        random_seed=seed,
        fitness_func=lambda _, genes, __: 1 / (1 + np.sum((network(genes, rows) - targets) ** 2)),
    )
    seconds, _ = timed(search.run)
    scaled = network(search.best_solution()[0], (queries - X.mean(axis=0)) / X.std(axis=0))
    return seconds, y.mean() + y.std() * scaled


def genetic_rbf(X, y, queries, seed):
    from evorbf import NiaRbfRegressor

    model = NiaRbfRegressor(
        size_hidden=20,
        obj_name="MSE",
        optim_params={"epoch": 100, "pop_size": 50},
        verbose=False,
        seed=seed,
    )
    return timed(lambda: model.fit(X, y))[0], model.predict(queries)


if __name__ == "__main__":
    job, path, seed = sys.argv[1:]
    table = np.load(path)
    seconds, answers = globals()[job](table["X"], table["y"], table["queries"], int(seed))
    print(json.dumps([seconds, np.ravel(answers).tolist()]))
