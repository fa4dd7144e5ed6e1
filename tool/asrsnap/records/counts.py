"""Error counts. They add up; rates are derived from them and never stored."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Counts:
    """The edits that turn a reference of `tokens` tokens into a transcript."""

    tokens: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float | None:
        """Errors per reference token; None where the reference has none."""
        return self.errors / self.tokens if self.tokens else None

    def __add__(self, other: "Counts") -> "Counts":
        return total([self, other])


def total(counts: Iterable[Counts]) -> Counts:
    """The sum of many counts, made without a record for each step."""
    tokens = substitutions = deletions = insertions = 0
    for one in counts:
        tokens += one.tokens
        substitutions += one.substitutions
        deletions += one.deletions
        insertions += one.insertions
    return Counts(tokens=tokens, substitutions=substitutions, deletions=deletions, insertions=insertions)


def counts_as_json(counts: Counts) -> dict[str, int | float | None]:
    """Counts as every JSON report gives them, with the rate beside them."""
    rate = counts.rate
    return {
        "errors": counts.errors,
        "tokens": counts.tokens,
        "substitutions": counts.substitutions,
        "deletions": counts.deletions,
        "insertions": counts.insertions,
        "rate": None if rate is None else round(rate, 6),
    }


@dataclass(frozen=True, slots=True)
class Share:
    """So many out of so many, such as keywords found or tokens changed."""

    count: int = 0
    of: int = 0

    @property
    def rate(self) -> float | None:
        return self.count / self.of if self.of else None

    def __add__(self, other: "Share") -> "Share":
        return Share(self.count + other.count, self.of + other.of)


NO_SHARE = Share()
