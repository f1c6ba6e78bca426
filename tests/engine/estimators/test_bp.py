import numpy as np
import pytest


@pytest.mark.parametrize("name", ["bp", "ga_bp"])
def test_defaults_come_near_the_noise_on_smooth_and_on_noisy_tables(
    name, friedman_rmse, noisy_rmse
):
    assert friedman_rmse(name) < 1.2
    assert noisy_rmse(name) < 1.15


@pytest.mark.parametrize("name", ["bp", "ga_bp"])
def test_many_noisy_rows_do_not_give_overconfident_classes(train, name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000, 40))
    truth = 1 / (1 + np.exp(-X.sum(axis=1) / 3))
    y = np.eye(2)[(rng.random(5_000) < truth).astype(int)]
    answers = train(name, X[:4_000], y[:4_000]).estimator.predict(X[4_000:])

    assert np.abs(answers[:, 1] - truth[4_000:]).mean() < 0.05


def test_without_decay_the_noisy_table_is_overfitted(noisy_rmse):
    assert noisy_rmse("bp", weight_decay=0) > 1.4


@pytest.mark.parametrize("name", ["bp", "ga_bp"])
def test_decay_does_not_erase_a_pattern_that_no_line_shows(train, name):
    X = np.random.default_rng(0).uniform(-1, 1, (1_000, 3))
    y = np.sin(6 * X[:, :1])

    assert np.std(train(name, X, y).estimator.predict(X) - y) < 0.15


def test_the_writing_papers_network_reaches_its_goal(train):
    X = np.random.default_rng(0).uniform(0, 10, (40, 12))
    y = X.mean(axis=1, keepdims=True)
    fit = train("bp", X, y, goal=0.001, epochs=10_000, weight_decay=0, scaling="minmax")
    scaled_misses = (fit.estimator.predict(X) - y) / (np.ptp(y) / 2)

    assert np.mean(scaled_misses**2) == pytest.approx(fit.tuned["training_loss"], rel=1e-3)
    assert fit.tuned["training_loss"] <= 0.001
    assert fit.curves["loss_by_epoch"][0][-1] == fit.tuned["epochs"] < 10_000


def test_the_exam_papers_search_hands_its_best_of_43_genes_to_backpropagation(train):
    X = np.random.default_rng(0).uniform(60, 100, (90, 5))
    passed = X[:, 0] + X[:, 1] > 170
    fit = train(
        "ga_bp",
        X,
        np.eye(2)[passed.astype(int)],
        hidden=6,
        activation="logistic",
        loss="squared",
        scaling="unit",
        population=10,
        generations=30,
        selection="roulette",
        elitism=False,
        optimizer="gradient_descent",
        learning_rate=2,
        epochs=1_000,
        weight_decay=0,
    )
    epochs, losses = fit.curves["loss_by_epoch"]

    assert fit.tuned["genes"] == 43
    assert fit.curves["fitness_by_generation"][1].max() == pytest.approx(1 / (1 + 90 * losses[0]))
    assert (len(epochs), epochs[-1]) == (300, 1_000)
    assert np.mean((fit.estimator.predict(X)[:, 1] > 0.5) == passed) > 0.95
