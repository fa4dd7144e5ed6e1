"""What a run is asked to do, the units of work that this becomes, and their results in the cache."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from asrsnap.engines.base import Outcome, Request
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.records.run import Run, Sent
from asrsnap.records.transcript import Recognition, Transcript, recognition_as_json, recognition_from_json
from asrsnap.run.cache import Cache
from asrsnap.run.fingerprint import Setup

if TYPE_CHECKING:
    pass


# These reach the key by what they amount to for each clip, so that changing one spares the clips that it leaves alone.
_RESOLVED_PER_CLIP = ("language", "context", "seed", "runs")


@dataclass(frozen=True)
class Task:
    """The clips of one run, and what is wanted of them. Transcripts are by clip id."""

    clips: Sequence[Clip]
    # The transcripts that are worth confirming for a model of this provenance. Asked only if there is work to do.
    expected: Callable[[Provenance], Mapping[str, Transcript]] = lambda provenance: {}
    # The accepted transcripts whose log-probabilities are wanted, from an engine that has them.
    scored: Mapping[str, Transcript] = field(default_factory=dict)
    # The name of a nudge (see corpus/nudges.py) to apply to all the audio.
    nudge: str | None = None
    # The seeds to run each clip with, in place of those that the model's options give.
    seeds: Sequence[int] = ()
    # For the progress bar; the model's name by default.
    label: str | None = None
    # Sees the run so far, after the cached clips and after each batch, and may end it. The clips then go in order.
    stop_when: Callable[[Run], bool] | None = None


@dataclass(frozen=True)
class RunOptions:
    """How to get the transcripts. None of it should change them."""

    cached: bool = True  # read the cache; it is written either way
    confirm: bool = True
    workers: int = 1
    scheduler: str | None = None
    say: Callable[[str], None] = lambda note: None


@dataclass(frozen=True, slots=True)
class Job:
    """One transcription of one clip. A model that is run several times has a job for each seed."""

    key: str  # in the cache
    clip: Clip
    sent: Sent
    seed: int
    text_to_confirm: Transcript | None = None
    text_to_score: Transcript | None = None
    nudge: str | None = None
    before: tuple["Job", ...] = ()  # the earlier jobs of its session, which are sent ahead of it


class Result(NamedTuple):
    job: Job
    outcome: Outcome


@dataclass(frozen=True)
class Batch:
    """Jobs with their audio decoded. There is a request for each job."""

    jobs: list[Job] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    undecodable: list[Result] = field(default_factory=list)

    @property
    def seed(self) -> int:
        """The seed that all its jobs share."""
        return self.jobs[0].seed if self.jobs else self.undecodable[0].job.seed

    def results(self, outcomes: Sequence[Outcome]) -> list[Result]:
        """The whole batch's results, given an outcome for each request."""
        return [Result(job, outcome) for job, outcome in zip(self.jobs, outcomes, strict=True)] + self.undecodable


class Pool(Protocol):
    """The workers for one model."""

    def batch_size(self, jobs: int) -> int:
        """How many jobs to put in a batch, when there are this many to do."""

    def map(self, batches: Iterable[Batch]) -> Iterator[list[Result]]:
        """Results as they come, in any order. Only a few batches are taken ahead, so that memory stays flat."""

    def close(self) -> None:
        """Stop the workers, busy or not."""


class Keys:
    """Makes the cache key of each job. With `by_name`, a clip's id and path are part of it."""

    def __init__(self, setup: Setup, *, nudge: str | None, by_name: bool) -> None:
        model = asdict(setup.provenance)
        for option in _RESOLVED_PER_CLIP:
            model["options"].pop(option, None)
        model["libraries"]["asrsnap"] = setup.own_code
        self._model = _hash(json.dumps([model, nudge], sort_keys=True))
        self._by_name = by_name

    def of(self, clip: Clip, *, audio: str, sent: Sent, seed: int, before: Sequence[Job] = ()) -> str:
        names = f"{clip.id}\0{clip.audio}" if self._by_name else ""
        start = before[-1].key if before else self._model  # in a session, all that came before it counts too
        return _hash(f"{start} {audio} {seed} {names}\0{sent.get('language', '')} {sent.get('context', '')}")


def save(cache: Cache, results: Iterable[Result]) -> None:
    """Cache the results that are not failures. A loaded_code is stored once, for all the results that share it."""
    values = {}
    loaded_code, footprint_key = None, ""
    for job, outcome in results:
        if not isinstance(outcome, Recognition):
            continue
        fields = recognition_as_json(outcome)
        if job.text_to_score:
            fields["asked_to_score"] = job.text_to_score.text
        if outcome.loaded_code:
            if outcome.loaded_code != loaded_code:
                loaded_code = outcome.loaded_code
                written = json.dumps(asdict(loaded_code), sort_keys=True)
                footprint_key = _hash(written)
                values[footprint_key] = written
            fields["footprint_key"] = footprint_key
        values[job.key] = json.dumps(fields)
    cache.put(values)


def look_up(
    cache: Cache, jobs: Mapping[str, Job], *, allow_confirmed: bool, holds: Callable[[LoadedCode], bool]
) -> list[Result]:
    """The results of those jobs, given by key, that need not be done again. `holds` vouches for a loaded_code."""
    found = {key: json.loads(value) for key, value in cache.get(jobs).items()}
    footprint_keys = {fields["footprint_key"] for fields in found.values() if "footprint_key" in fields}
    loaded_codes = {key: LoadedCode(**json.loads(value)) for key, value in cache.get(footprint_keys).items()}
    holding = {key: loaded_code for key, loaded_code in loaded_codes.items() if holds(loaded_code)}
    results = []
    for key, fields in found.items():
        if fields["confirmed"] and not allow_confirmed:
            continue
        if _lacks_score(jobs[key], fields):
            continue
        recognition = recognition_from_json(fields)
        if "footprint_key" in fields:
            if fields["footprint_key"] not in holding:
                continue
            recognition = replace(recognition, loaded_code=holding[fields["footprint_key"]])
        results.append(Result(jobs[key], recognition))
    return results


def _lacks_score(job: Job, fields: dict[str, Any]) -> bool:
    """Whether log-probabilities are wanted that it was never asked for. Asking twice would give no more."""
    if not job.text_to_score:
        return False
    return job.text_to_score.text not in fields.get("log_probs", ()) and job.text_to_score.text != fields.get(
        "asked_to_score"
    )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
