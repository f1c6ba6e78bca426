"""How raw answers become a model's inputs. A recipe declares it and the artifact keeps it."""

import math
from collections.abc import Collection
from functools import cached_property

from pydantic import BaseModel, ConfigDict, Field

from app.infra.messages.message import Cell, Message
from app.tables.cells import UNKNOWN_FORMAT, CellError, NumberFormat, read_label, read_number
from app.tables.headers import NamedColumn, match_headers
from app.tables.keys import loose_key, match_key

YES = frozenset({
    "yes", "y", "true", "1", "是", "有", "√", "✓", "sí", "si", "sim", "oui", "ja", "да", "はい",
})  # fmt: skip
NO = frozenset({
    "no", "n", "false", "0", "否", "无", "無", "不是", "没有", "沒有", "×", "não", "nao", "non",
    "nein", "nee", "nej", "нет", "いいえ",
})  # fmt: skip


class Deduction(BaseModel):
    """A score of `start`, less `step` for each of the yes/no `columns` that says yes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    start: float
    step: float
    columns: tuple[NamedColumn, ...] = Field(min_length=1)

    def score(self, yeses: float) -> float:
        return self.start - self.step * yeses


class Input(NamedColumn):
    """A numeric input. A ready number is always accepted in place of an answer."""

    answers: dict[str, float] = Field({}, description="The number that each answer stands for.")
    deduction: Deduction | None = Field(None, description="Used where the input is not given.")
    full_mark: float | None = Field(None, description="The highest score.")

    @cached_property
    def _scores(self) -> dict[str, float]:
        return {loose_key(answer): score for answer, score in self.answers.items()}

    def read(self, cell: object, format: NumberFormat = UNKNOWN_FORMAT) -> float | None:
        """The cell's number, or None for a blank. Raises CellError for any other answer."""
        if not self.answers:
            return read_number(cell, format)
        # Answers come first: one such as "none" would otherwise read as a blank.
        label = cell if isinstance(cell, str) else read_label(cell)
        if label is not None and (score := self._scores.get(loose_key(label))) is not None:
            return score
        try:
            return read_number(cell, format)
        except CellError:
            if not isinstance(cell, str):
                raise
            raise CellError(
                "invalid_value.answer", cell=Cell(cell), answers=[*self.answers]
            ) from None

    def locate(self, headers: Collection[str]) -> list[str]:
        """Its own header, and its deduction's if all of those are there."""
        parts = match_headers(self.deduction.columns if self.deduction else (), headers)
        own = self.find(headers)
        return ([] if own is None else [own]) + ([] if parts.missing else [*parts.found.values()])

    def describe(self) -> Message:
        """The ways in which this input may be given."""
        names = [self.name, *self.headers]
        if self.deduction is None:
            return Message("header.names", names=names)
        return Message(
            "header.or_parts", names=names, parts=[c.name for c in self.deduction.columns]
        )


class Coding(BaseModel):
    """A recipe's inputs: the model's features, unless the request names fewer."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    inputs: tuple[Input, ...] = Field(min_length=1)
    target: NamedColumn | None = Field(None, description="The headers that the target goes by.")
    failing_classes: tuple[str, ...] = Field(
        (), description="The target's labels that mean a need for help. That class is flagged."
    )
    drop_all_zero: bool = Field(False, description="Skip training rows whose inputs are all 0.")
    drop_all_full_marks: bool = Field(
        False, description="Skip training rows whose inputs are all at their `full_mark`."
    )


def read_yes_no(cell: object) -> float:
    """1 for yes, 0 for no, NaN for a blank. Raises CellError for anything else."""
    label = cell if isinstance(cell, str) else read_label(cell)
    if label is not None and ((key := match_key(label)) in YES or key in NO):
        return float(key in YES)
    if read_label(cell) is None:
        return math.nan
    raise CellError("invalid_value.yes_no", cell=Cell(str(label)))
