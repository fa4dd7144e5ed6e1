"""Record what real models write under each change, for the verdict benchmark to judge.

    python -m benchmarks.verdicts.recording SPEECH OUT [40 whisper-tiny:120 ...]

OUT/MODEL/CHANGE.jsonl gets a line for each clip: `id`, `text`, `language`, `flags`, `duration`, `seconds` (of CPU
time) and `log_probs`, which are those of the baseline's text, or null. Every file has the clips in the same order.
Stop it at any time: run again, it carries on.
"""

import argparse
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.speech import SpeechClip, read_speech
from benchmarks.verdicts.changes import BASELINE, CHANGES, SUBJECTS, Change, Subject

from asrsnap.audio.samples import RATE, decode
from asrsnap.engines.base import Engine, Request
from asrsnap.engines.registry import make_engine
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.settings import Model

ROUND = 20  # clips that go through every change before the next are begun, so that a partial recording is usable

# An engine scores its own transcript only beside an accepted one, and the baseline has none yet.
_NOTHING_ACCEPTED = Transcript("")

Line = dict[str, Any]


def read_recording(out: Path, subject: Subject, change: Change) -> list[Line]:
    path = _path(out, subject, change)
    if not path.exists():
        return []
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def transcript_of(line: Line) -> Transcript:
    return Transcript(line["text"], line["language"], tuple(line["flags"]))


def record(speech: Path, out: Path, subjects: Sequence[Subject], count: int) -> None:
    """Bring the recordings of these subjects up to their first `count` clips."""
    clips = {subject.name: read_speech(speech, subject.language)[:count] for subject in subjects}
    for end in range(ROUND, count + ROUND, ROUND):
        for subject in subjects:
            for change in CHANGES:
                if change.applies_to(subject):
                    _extend(out, subject, change, clips[subject.name][:end])


def load_changed(subject: Subject, change: Change) -> Engine:
    model = Model(engine="transformers", source=subject.source, options=subject.options | change.options)
    engine = make_engine(subject.name, model, Path())
    engine.load()
    if change.weights:
        change.weights(engine.recognizer.model)
    return engine


def _extend(out: Path, subject: Subject, change: Change, clips: Sequence[SpeechClip]) -> None:
    lines = read_recording(out, subject, change)
    recorded = {line["id"] for line in lines}
    missing = [clip for clip in clips if clip.id not in recorded]
    if not missing:
        return
    started = time.process_time()
    baseline = {line["id"]: transcript_of(line) for line in read_recording(out, subject, BASELINE)}
    engine = load_changed(subject, change)
    requests = [_request(clip, change, baseline.get(clip.id)) for clip in missing]
    new_lines = {line["id"]: line for line in _transcribe(engine, requests)}
    engine.close()
    lines += [new_lines[clip.id] for clip in missing]
    _write(_path(out, subject, change), lines)
    print(f"{subject.name}, {change.name}: {len(lines)} clips ({time.process_time() - started:.0f} s)", flush=True)


def _request(clip: SpeechClip, change: Change, accepted: Transcript | None) -> Request:
    samples = decode(clip.path)
    if change.audio:
        samples = change.audio(samples)
    if accepted is None:
        return Request(clip.id, samples, text_to_score=_NOTHING_ACCEPTED)
    return Request(clip.id, samples, text_to_confirm=None if accepted.flags else accepted, text_to_score=accepted)


def _transcribe(engine: Engine, requests: Sequence[Request]) -> Iterator[Line]:
    longest_first = sorted(requests, key=lambda request: -len(request.samples))
    for start in range(0, len(longest_first), engine.batch_size):
        batch = longest_first[start : start + engine.batch_size]
        started = time.process_time()
        outcomes = engine.transcribe(batch)
        seconds = (time.process_time() - started) / len(batch)
        for request, outcome in zip(batch, outcomes, strict=True):
            if not isinstance(outcome, Recognition):
                raise RuntimeError(f"{request.id}: {outcome.reason}")
            yield _line(request, outcome, seconds)


def _line(request: Request, recognition: Recognition, seconds: float) -> Line:
    transcript = recognition.transcript
    is_baseline = request.text_to_score is _NOTHING_ACCEPTED
    baseline_text = transcript.text if is_baseline else request.text_to_score.text
    return {
        "id": request.id,
        "text": transcript.text,
        "language": transcript.language,
        "flags": transcript.flags,
        "duration": round(len(request.samples) / RATE, 3),
        "seconds": round(seconds, 3),
        "log_probs": (recognition.telemetry.log_probs or {}).get(baseline_text),
    }


def _path(out: Path, subject: Subject, change: Change) -> Path:
    return out / subject.name / f"{change.name}.jsonl"


def _write(path: Path, lines: Sequence[Line]) -> None:
    """Whole or not at all, since the recorder may be stopped or read at any moment."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".partial")
    draft.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines), encoding="utf-8")
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path, help="a folder with manifest.csv")
    parser.add_argument("out", type=Path)
    parser.add_argument("goals", nargs="*", default=["120"], metavar="[MODEL:]CLIPS", help="reached in this order")
    arguments = parser.parse_args()
    for goal in arguments.goals:
        name, _, count = goal.rpartition(":")
        subjects = [subject for subject in SUBJECTS if name in ("", subject.name)]
        if not subjects or not count.isdigit():
            parser.error(f"{goal} is not a number of clips, with or without a model's name in front")
        record(arguments.speech, arguments.out, subjects, int(count))


if __name__ == "__main__":
    main()
