"""What a run checks before it trusts its results: confirming, empty output, and a model that changes meanwhile."""

import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.engines.base import Engine, Outcome
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import Clip, is_silence
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, with_log_probs
from asrsnap.run.batches import Job
from asrsnap.run.cache import Cache
from asrsnap.run.workers import Outcomes, Pool
from asrsnap.wording import listing, plural, printable

MOST_AUDITED = 50
_FEWEST_ON_TRIAL = 8
_WORK_PER_CHECK = 20  # the time between two checks of the model, over the time that one takes


def with_confirming(
    transcribe: Callable[[Sequence[Job]], Iterator[Outcomes]],
    jobs: Sequence[Job],
    accepted: SnapshotSet,
    now: Provenance,
    *,
    batch_size: int,
    in_order: bool,
    say: Callable[[str], None],
) -> Iterator[Outcomes]:
    """The jobs' outcomes, with their snapshots confirmed in place of decoding where that is safe and pays.

    It is tried on a sample first. It is safe if decoding some of the sample gives the same, which is the audit. It pays
    if at least half of the sample confirms, since a clip that does not has to be decoded as well.
    """
    then = accepted.provenance
    # A new way of decoding is the very thing under test.
    snapshots = accepted.snapshots if then and then.decodes_like(now) else {}
    texts = {clip: snapshot.transcript for clip, snapshot in snapshots.items() if not snapshot.transcript.flags}
    offers = {job.key: replace(job, text_to_confirm=texts[job.clip.id]) for job in jobs if job.clip.id in texts}
    if not offers:
        yield from transcribe(jobs)
        return
    order = list(offers)
    if not in_order:
        random.Random(min(order)).shuffle(order)  # by content: the same run audits the same clips, and another others
    to_audit = audit_size(len(offers), same_model=bool(then and then.same_weights(now)))
    trial = {key: offers[key] for key in order[: max(to_audit, _FEWEST_ON_TRIAL)]}
    kept: Outcomes = {}  # until the audit has passed

    def keeping_confirmed(some: Sequence[Job]) -> Iterator[Outcomes]:
        for outcomes in transcribe(some):
            kept.update((key, one) for key, one in outcomes.items() if key in kept or _is_confirmed(one))
            yield {key: one for key, one in outcomes.items() if key not in kept}

    yield from keeping_confirmed(list(trial.values()))
    pays = 2 * len(kept) >= len(trial)
    rest = [offers.get(job.key, job) if pays else job for job in jobs if job.key not in trial]

    # Confirming has already given the log-probabilities, which would cost another pass.
    audit = [replace(trial[key], text_to_confirm=None, text_to_score=None) for key in trial if key in kept][:to_audit]
    room = -len(audit) % batch_size  # other clips fill its last batch, since one clip takes nearly as long as a few
    as_confirmed, company, rest = kept.copy(), rest[:room], rest[room:]
    yield from keeping_confirmed(audit + company)
    for job in audit:
        confirmed, decoded = as_confirmed[job.key], kept[job.key]
        assert isinstance(confirmed, Recognition)
        if not isinstance(decoded, Recognition) or decoded.transcript != confirmed.transcript:
            say(f"The audit failed: {printable(job.clip.id)} was confirmed but decodes otherwise. Decoding every clip.")
            left = {*kept, *(one.key for one in rest)}
            yield from transcribe([one for one in jobs if one.key in left])
            return
        kept[job.key] = with_log_probs(decoded, confirmed.telemetry.log_probs)
    yield kept
    yield from transcribe(rest)


def _is_confirmed(outcome: Outcome) -> bool:
    return isinstance(outcome, Recognition) and outcome.telemetry.confirmed


def audit_size(clips: int, *, same_model: bool) -> int:
    """How many confirmed clips to decode as well: one in 20, and at least one.

    For the very model that the snapshots record it is one in 100, rounded down. That model has decoded or been audited
    once already. Its other clips all confirm, so an audited one is decoded alone, which takes a fifth of a small run.
    """
    return min(MOST_AUDITED, clips // 100 if same_model else max(1, clips // 20))


class EmptyOutputCheck:
    """No text, or no word times, is the sign of a broken setup, unless some clip shows that the model works."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._works = False
        self._doubts: list[tuple[Clip, str]] = []
        self._remarks: list[str] = []

    def add(self, clip: Clip, recognition: Recognition) -> None:
        doubt, has_text = recognition.doubt, bool(recognition.transcript.text.strip())
        if self._engine.options.timestamps and has_text and not recognition.transcript.words:
            doubt = (
                "`options.timestamps` is true, but no clip came back with word times. "
                "Have the model give `words`, or turn the option off"
            )
        if doubt:
            self._doubts.append((clip, doubt))
        elif has_text:
            self._works = True
        if recognition.remark and not is_silence(clip.text):
            self._remarks.append(f"{printable(clip.id)}: {recognition.remark}")

    @property
    def is_in_doubt(self) -> bool:
        """While it is, nothing is cached."""
        return bool(self._doubts) and not self._works

    def require_no_doubt(self) -> None:
        """For the end of a run. A doubt about a clip with no speech does not count."""
        for clip, doubt in self._doubts if self.is_in_doubt else ():
            if not is_silence(clip.text):
                raise AsrsnapError(f"{self._engine.name}: {doubt}.")

    def note(self) -> str:
        """What a program wrote to standard error where it gave no text for speech; empty if there is nothing."""
        if not self._remarks:
            return ""
        clips = plural(len(self._remarks), "clip")
        return f"note: {self._engine.name} gave no text for {clips}. Its standard error:\n{listing(self._remarks)}"


class ModelWatch:
    """The model as it was when the run began, and the code that it has loaded since."""

    def __init__(self, engine: Engine, pool: Pool, cache: Cache) -> None:
        self._engine = engine
        self._pool = pool
        self._cache = cache
        self._hashed: set[Path] = set()
        self._next_check = 0.0
        self.source_fingerprint = engine.source_fingerprint(self._digest)
        self.provenance = pool.provenance(self._digest, online=True)
        self.loaded_code: list[LoadedCode] = []

    def add(self, code: LoadedCode | None) -> None:
        if code and code not in self.loaded_code:
            self.loaded_code.append(code)

    def holds(self, code: LoadedCode) -> bool:
        """Whether the code that made a cached result is still as it was."""
        return not self._pool.code_changes(code, self._cache.digest)

    @property
    def is_due(self) -> bool:
        """Whether to check again. A model of many files is checked less often, so that checking stays cheap."""
        return time.monotonic() >= self._next_check

    def check(self) -> None:
        """Raise an error if the model has changed, since the results would then be a blend of two."""
        started = time.monotonic()
        touched = sorted(
            os.path.relpath(path, self._engine.root) for path in self._hashed if self._cache.was_touched(path)
        )
        changes = [f"{printable(name)} was written or removed" for name in touched]
        if not changes:  # there may yet be a new file among the weights, or an upgraded library
            changes = self.provenance.changes_to(self._pool.provenance(self._digest, online=False))
            changes += [one for code in self.loaded_code for one in self._pool.code_changes(code, self._cache.digest)]
        if changes:
            raise AsrsnapError(
                f"{self._engine.name} changed while it was running:\n{listing(list(dict.fromkeys(changes)))}\n"
                "What it did before that is cached. Run it again; if the model itself writes to a file named here, "
                "keep that file out of its fingerprint."
            )
        now = time.monotonic()
        self._next_check = now + _WORK_PER_CHECK * (now - started)

    def _digest(self, path: Path) -> str:
        self._hashed.add(path)
        return self._cache.digest(path)
