"""A trained model as it is served: imputation, weighted members and calibration, in numpy alone."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import FloatArray, NamedArrays, from_arrays, to_arrays
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Estimator, Params
from app.engine.missing.imputation import Imputer
from app.engine.uncertainty.calibration import TemperatureScaling

AUTO = "auto"


class AutoParams(Params):
    """`auto` has no settings of its own: `effort` says how hard it works."""


def params_model(algorithm: str) -> type[Params]:
    """The settings that `auto`, or an algorithm of the catalog, takes."""
    return AutoParams if algorithm == AUTO else ESTIMATORS[algorithm].params


def serving_cost(estimator: Estimator) -> int:
    """Rough multiply-adds for one row: an estimator touches each stored number about once."""
    return sum(array.size for array in to_arrays(estimator, "").values())


@dataclass(frozen=True)
class Member:
    algorithm: str
    estimator: Estimator
    weight: float


@dataclass(frozen=True)
class Ensemble:
    imputer: Imputer
    members: tuple[Member, ...]
    calibration: TemperatureScaling | None  # None for regression

    def predict(self, X: FloatArray) -> FloatArray:
        """Map rows (m, d), which may hold NaN, to values (m, 1) or class probabilities (m, k)."""
        filled = self.imputer.apply(X)
        first, *others = self.members
        blend = first.weight * first.estimator.predict(filled)
        for member in others:
            blend += member.weight * member.estimator.predict(filled)
        return blend if self.calibration is None else self.calibration.apply(blend)

    @cached_property
    def cost(self) -> int:
        """Rough multiply-adds for one row."""
        return sum(serving_cost(member.estimator) for member in self.members)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """A JSON-ready manifest and named arrays, from which `from_parts` rebuilds the ensemble."""
        manifest: dict[str, Any] = {
            "members": [{"algorithm": m.algorithm, "weight": m.weight} for m in self.members],
            "calibration": None,
        }
        if (calibration := self.calibration) is not None:
            manifest["calibration"] = asdict(calibration) | {"bias": calibration.bias.tolist()}
        arrays = to_arrays(self.imputer, "imputer")
        for i, member in enumerate(self.members):
            arrays |= to_arrays(member.estimator, f"member{i}")
        return manifest, arrays

    @classmethod
    def from_parts(cls, manifest: Mapping[str, Any], arrays: NamedArrays) -> Self:
        """Entries that `to_parts` did not write are ignored."""
        members = []
        for i, entry in enumerate(manifest["members"]):
            estimator = from_arrays(ESTIMATORS[entry["algorithm"]].estimator, f"member{i}", arrays)
            members.append(Member(entry["algorithm"], estimator, entry["weight"]))
        calibration = None
        if (stored := manifest["calibration"]) is not None:
            calibration = TemperatureScaling(**stored | {"bias": np.array(stored["bias"])})
        return cls(from_arrays(Imputer, "imputer", arrays), tuple(members), calibration)
