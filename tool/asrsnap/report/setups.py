"""What changed in a model's setup, with the few changes that matter first."""

from dataclasses import dataclass

from asrsnap.judge.results import ModelResult
from asrsnap.records.differences import NOT_SET
from asrsnap.wording import plural

_MOST_SETUP_CHANGES = 4
_WEIGHTIEST_SETTINGS = ("engine", "source", "weights", "code", "device")


@dataclass(frozen=True)
class Setup:
    """How the two sides' records differ."""

    title: str
    changes: list[str]  # those that matter most
    more: int  # how many others there are

    def __str__(self) -> str:
        rest = f"; and {plural(self.more, 'other change')}" if self.more else ""
        return f"{self.title}: {'; '.join(self.changes)}{rest}"


def setup_of(model: ModelResult, *, everything: bool = False) -> Setup | None:
    """A changed setup is called a cause only if a transcript changed too."""
    if not model.causes:
        return None
    drifted = not model.passed and any(clip.old and (clip.change or clip.drifted) for clip in model.differing)
    ranked = sorted(model.causes, key=_weight)
    shown = ranked if everything else ranked[:_MOST_SETUP_CHANGES]
    return Setup("Likely cause" if drifted else "The setup changed", shown, len(ranked) - len(shown))


def _weight(change: str) -> int:
    """The model itself first; last, the options and libraries that only one side has, as after a change of engine."""
    setting = change.partition(" ")[0]
    if setting in _WEIGHTIEST_SETTINGS:
        return _WEIGHTIEST_SETTINGS.index(setting)
    if NOT_SET in change:
        return len(_WEIGHTIEST_SETTINGS) + 1
    return len(_WEIGHTIEST_SETTINGS)
