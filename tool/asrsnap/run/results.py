"""One model's results in the cache: their keys, and when a cached one will do."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from asrsnap.records.clip import Clip
from asrsnap.records.footprint import Footprint
from asrsnap.records.run import Sent
from asrsnap.records.transcript import Recognition, recognition_as_json, recognition_from_json
from asrsnap.run.cache import Cache
from asrsnap.run.identifying import Setup
from asrsnap.run.jobs import Job, Result

# These reach the key by what they amount to for each clip, so that changing one spares the clips that it leaves alone.
_RESOLVED_PER_CLIP = ("language", "context", "seed", "runs")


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
    """Cache the results that are not failures. A footprint is stored once, for all the results that share it."""
    values = {}
    footprint, footprint_key = None, ""
    for job, outcome in results:
        if not isinstance(outcome, Recognition):
            continue
        fields = recognition_as_json(outcome)
        if job.scored:
            fields["asked_to_score"] = job.scored.text
        if outcome.footprint:
            if outcome.footprint != footprint:
                footprint = outcome.footprint
                written = json.dumps(asdict(footprint), sort_keys=True)
                footprint_key = _hash(written)
                values[footprint_key] = written
            fields["footprint_key"] = footprint_key
        values[job.key] = json.dumps(fields)
    cache.put(values)


def look_up(
    cache: Cache, jobs: Mapping[str, Job], *, allow_confirmed: bool, holds: Callable[[Footprint], bool]
) -> list[Result]:
    """The results of those jobs, given by key, that need not be done again. `holds` vouches for a footprint."""
    found = {key: json.loads(value) for key, value in cache.get(jobs).items()}
    footprint_keys = {fields["footprint_key"] for fields in found.values() if "footprint_key" in fields}
    footprints = {key: Footprint(**json.loads(value)) for key, value in cache.get(footprint_keys).items()}
    holding = {key: footprint for key, footprint in footprints.items() if holds(footprint)}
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
            recognition = replace(recognition, footprint=holding[fields["footprint_key"]])
        results.append(Result(jobs[key], recognition))
    return results


def _lacks_score(job: Job, fields: dict[str, Any]) -> bool:
    """Whether log-probabilities are wanted that it was never asked for. Asking twice would give no more."""
    if not job.scored:
        return False
    return job.scored.text not in fields.get("log_probs", ()) and job.scored.text != fields.get("asked_to_score")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
