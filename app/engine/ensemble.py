"""A trained model as it is served: imputation, weighted members and calibration, in numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import FloatArray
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
    return sum(array.size for array in _arrays_of(estimator).values())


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
            manifest["calibration"] = {
                "power": calibration.power,
                "bias": calibration.bias.tolist(),
                "floor": calibration.floor,
            }
        owners = {f"member{i}": member.estimator for i, member in enumerate(self.members)}
        arrays = {
            f"{owner}.{name}": array
            for owner, part in {"imputer": self.imputer, **owners}.items()
            for name, array in _arrays_of(part).items()
        }
        return manifest, arrays

    @classmethod
    def from_parts(cls, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Entries that `to_parts` did not write are ignored."""

        def rebuilt(kind: Any, owner: str) -> Any:
            return kind(**{field.name: arrays[f"{owner}.{field.name}"] for field in fields(kind)})

        members = tuple(
            Member(
                entry["algorithm"],
                rebuilt(ESTIMATORS[entry["algorithm"]].estimator, f"member{i}"),
                entry["weight"],
            )
            for i, entry in enumerate(manifest["members"])
        )
        calibration = None
        if (stored := manifest["calibration"]) is not None:
            calibration = TemperatureScaling(
                stored["power"], np.array(stored["bias"]), stored["floor"]
            )
        return cls(rebuilt(Imputer, "imputer"), members, calibration)


def _arrays_of(part: Any) -> dict[str, NDArray[Any]]:
    return {field.name: getattr(part, field.name) for field in fields(part)}
