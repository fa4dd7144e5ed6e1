"""A figure or a transcript as it stood at each commit."""

from dataclasses import dataclass

from asrsnap.wording import percent


@dataclass(frozen=True)
class Moment:
    commit: str
    date: str
    subject: str
    value: float | None
    detail: str


@dataclass(frozen=True)
class Series:
    title: str
    measure: str
    moments: list[Moment]  # oldest first
    is_rate: bool = True
    is_text: bool = False  # the details are transcripts, which say more than a chart

    def shown(self, value: float | None) -> str:
        return percent(value) if self.is_rate or value is None else f"{value:.3g}"
