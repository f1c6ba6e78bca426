"""The bake-off: every usual model through five folds of one task. Runs in the peers' environment.

Takes a task's JSON and the data folder; prints each peer's error and CPU seconds as JSON.
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from measure import timed
from sklearn import ensemble, linear_model, neural_network, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MOST_SVM_ROWS = 2000


def peers(classify: bool, rows: int, columns: int) -> dict[str, Any]:
    grid = {"C": [1, 10, 100], "gamma": [0.1 / columns, 0.3 / columns, 1 / columns]}
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    if classify:
        models = {
            "linear": linear_model.LogisticRegressionCV(scoring="neg_log_loss"),
            "rf": ensemble.RandomForestClassifier(200, random_state=0),
            "hgb": ensemble.HistGradientBoostingClassifier(random_state=0),
            "mlp": neural_network.MLPClassifier(random_state=0),
            "svm": GridSearchCV(svm.SVC(probability=True, random_state=0), grid, cv=3),
            "catboost": CatBoostClassifier(**quiet),
        }
    else:
        scaled = partial(TransformedTargetRegressor, transformer=StandardScaler())
        models = {
            "linear": linear_model.RidgeCV(np.logspace(-3, 4, 15)),
            "rf": ensemble.RandomForestRegressor(200, random_state=0),
            "hgb": ensemble.HistGradientBoostingRegressor(random_state=0),
            "mlp": scaled(neural_network.MLPRegressor(random_state=0)),
            "svm": scaled(GridSearchCV(svm.SVR(), grid, cv=3)),
            "catboost": CatBoostRegressor(**quiet),
        }
    if rows > MOST_SVM_ROWS:
        del models["svm"]
    return models


def main() -> None:
    warnings.simplefilter("ignore")
    task = json.loads(sys.argv[1])
    frame = pd.read_csv(Path(sys.argv[2], task["file"]), sep=task["sep"], na_values="?")
    frame = frame.dropna(subset=task["target"]).drop(columns=task["drop"])
    frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))[:5000]]
    classify = task["task"] == "classification"
    target = frame.pop(task["target"])
    y = pd.factorize(target)[0] if classify else target.to_numpy(float)
    X = pd.get_dummies(frame).to_numpy(float)
    folds = PredefinedSplit(np.arange(len(y)) % 5)
    method = "predict_proba" if classify else "predict"

    results = {}
    for name, model in peers(classify, *X.shape).items():
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model)
        seconds, answers = timed(
            partial(cross_val_predict, pipeline, X, y, cv=folds, method=method)
        )
        if classify:
            error = -np.log(answers[np.arange(len(y)), y].clip(1e-6)).mean()
        else:
            error = root_mean_squared_error(y, answers)
        results[name] = {"error": float(error), "seconds": seconds}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
