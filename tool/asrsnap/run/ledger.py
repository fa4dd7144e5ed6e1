"""A run in the making: the jobs that its clips need, and each clip's entry once those are done."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from asrsnap.engines.protocol import Failure, Outcome
from asrsnap.records.clip import Clip
from asrsnap.records.run import Entry, Sent
from asrsnap.records.transcript import Recognition
from asrsnap.run.jobs import Job, Result
from asrsnap.wording import quoted


class Input(NamedTuple):
    """A clip with what the model is given for it."""

    clip: Clip
    sent: Sent
    audio: str | None  # its digest; None if the file is not here


class _Waiting(NamedTuple):
    given: Input
    keys: list[str]


class Ledger:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}  # of the clips that are done, by id
        self.pending: dict[str, Job] = {}  # by key; clips with the same audio share a job
        self._waiting: dict[str, list[_Waiting]] = defaultdict(list)  # by key
        self._outcomes: dict[str, Outcome] = {}

    def add(self, given: Input, jobs: list[Job]) -> None:
        """Add a clip, which is done once these jobs are. With none it has failed, for want of audio."""
        if not jobs:
            self.entries[given.clip.id] = Entry(given.sent, given.audio, error=_without_audio(given.clip))
        waiting = _Waiting(given, [job.key for job in jobs])
        for job in jobs:
            self.pending.setdefault(job.key, job)
            self._waiting[job.key].append(waiting)

    def record(self, results: Iterable[Result], *, cached: bool = False) -> None:
        """Take in results. The cached ones come first, so a clip is cached if it is done by then."""
        for job, outcome in results:
            del self.pending[job.key]
            self._outcomes[job.key] = outcome
            for given, keys in self._waiting.pop(job.key):
                outcomes = [self._outcomes[key] for key in keys if key in self._outcomes]
                if len(outcomes) == len(keys):
                    self.entries[given.clip.id] = _entry(given, outcomes, cached=cached)


def _entry(given: Input, outcomes: list[Outcome], *, cached: bool) -> Entry:
    recognitions: list[Recognition] = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            return Entry(given.sent, given.audio, error=outcome.reason)
        recognitions.append(outcome)
    return Entry(given.sent, given.audio, tuple(recognitions), cached=cached)


def _without_audio(clip: Clip) -> str:
    if not clip.audio:
        return f"clips.csv, line {clip.line}: there is no audio, and this model needs it. Fill in `audio`"
    return f"clips.csv, line {clip.line}: audio {quoted(clip.audio)} is not in corpus/. Run `dvc pull`"
