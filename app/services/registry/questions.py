"""What a version answers. An alias's callers rely on that, so it doesn't change unless forced."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from app.infra.messages.message import Message
from app.tables.keys import loose_key, match_key


@dataclass(frozen=True)
class Question:
    task: str
    target: str
    pass_mark: float | None = None
    classes: Sequence[str] | None = None  # None too while a training has yet to read them
    recipe: str | None = None  # if the target is that recipe's own, which has several headers

    @classmethod
    def of(cls, report: Mapping[str, Any], request: Mapping[str, Any]) -> Self:
        recipe = None if request.get("target") else request.get("recipe")
        marks = report.get("pass_mark"), report.get("classes")
        return cls(report["task"], report["target"], *marks, recipe)

    def matches(self, other: "Question") -> bool:
        """Headers and labels may be spelt as another term's file spells them."""
        has_recipe = self.recipe is not None and self.recipe == other.recipe
        labels = {frozenset(map(match_key, each.classes)) for each in (self, other) if each.classes}
        return (
            (self.task, self.pass_mark) == (other.task, other.pass_mark)
            and (has_recipe or loose_key(self.target) == loose_key(other.target))
            and len(labels) < 2
        )

    @property
    def message(self) -> Message:
        """It completes "This version predicts"."""
        if self.pass_mark is not None:
            return Message("question.pass_mark", target=self.target, pass_mark=self.pass_mark)
        if self.classes:
            return Message("question.classes", target=self.target, classes=list(self.classes))
        return Message(f"question.{self.task}", target=self.target)
