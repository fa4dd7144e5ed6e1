"""The parts of a report: one section for each model, with the names of its two sides."""

from dataclasses import dataclass
from typing import NamedTuple

from asrsnap.judge.results import Comparison, ModelResult

_BETWEEN_MODELS = " -> "  # in the name of a result that compares one model with another


class Labels(NamedTuple):
    old: str
    new: str


SNAPSHOT_AND_RUN = Labels("snapshot", "now")
OLD_AND_NEW = Labels("old", "new")


@dataclass(frozen=True)
class Section:
    title: str
    model: ModelResult
    labels: Labels
    pending: bool  # the snapshots against the run: this is what the gate judges, and what an update accepts

    @property
    def has_two_models(self) -> bool:
        return _BETWEEN_MODELS in self.model.name


def pending_section(model: ModelResult) -> Section:
    return Section(title=model.name, model=model, labels=SNAPSHOT_AND_RUN, pending=True)


def sections_of(comparison: Comparison) -> list[Section]:
    """Each model of the comparison, and then each whose fresh run shows something that the snapshots do not."""
    if comparison.pending:
        return [pending_section(model) for model in comparison.models.values()]
    sections = [
        Section(title=name, model=model, labels=_labels(name), pending=False)
        for name, model in comparison.models.items()
    ]
    for name, model in comparison.fresh_run.models.items() if comparison.fresh_run else ():
        if model.differing or model.causes or model.cautions or not model.passed:
            sections.append(Section(title=f"{name} (run)", model=model, labels=SNAPSHOT_AND_RUN, pending=True))
    return sections


def _labels(name: str) -> Labels:
    old, between, new = name.partition(_BETWEEN_MODELS)
    return Labels(old, new) if between else OLD_AND_NEW
