"""The `transcript_snapshot` and `waveform_snapshot` fixtures. Their files are syrupy's own, in __snapshots__/."""

import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import soundfile
from numpy.typing import ArrayLike, NDArray
from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.single_file import SingleFileSnapshotExtension

from asrsnap.audio.samples import RATE, encode
from asrsnap.errors import AsrsnapError
from asrsnap.judge.clip import judge_clip
from asrsnap.judge.results import ClipResult
from asrsnap.judge.sides import Output, take_snapshot
from asrsnap.languages import language_code
from asrsnap.project import find_project
from asrsnap.records.clip import Clip
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.report.terminal import clip_lines
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.stored import outdated_scores
from asrsnap.snapshots.format import NewerFormat, Unreadable, parse, render

Objection = Callable[[bytes], str | None]  # given the stored file, why the new value does not match it

_MAX_CHANNELS = 64  # with more, the two axes have been swapped

_WINDOW_SECONDS = 0.01
_STRETCH_SECONDS = 0.1

Series = NDArray[np.float64]  # one value for each frame


class _Content(bytes):
    """The new bytes of a snapshot. They carry the way to judge the old, since syrupy passes nothing else along."""

    objection: Objection


class TolerantExtension(SingleFileSnapshotExtension):
    """A subclass sets `file_extension`. An update leaves alone a file that matches."""

    def serialize(self, data: Any, **_: Any) -> Any:
        return data

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        return serialized_data.objection(snapshot_data) is None


def check_snapshot(assertion: SnapshotAssertion, *, name: str | None, new: bytes, objection: Objection) -> None:
    """Fail the test, with the objection, unless the stored file matches or this session is an update."""
    __tracebackhide__ = True
    content = _Content(new)
    content.objection = objection
    if assertion(name=name) == content:
        return
    execution = assertion.executions[assertion.num_executions - 1]
    if execution.exception:
        pytest.fail(str(execution.exception), pytrace=False)
    stored = execution.recalled_data
    why = objection(stored) if isinstance(stored, bytes) else "There is no snapshot yet."
    pytest.fail(f"{why}\nAccept everything with: pytest --snapshot-update", pytrace=False)


class TranscriptExtension(TolerantExtension):
    file_extension = "transcript"


class TranscriptSnapshot:
    def __init__(self, assertion: SnapshotAssertion, folder: Path) -> None:
        self._assertion = assertion.use_extension(TranscriptExtension)
        self._settings = find_project(folder).settings

    def __call__(
        self,
        text: str,
        *,
        reference: str = "",
        language: str = "",
        keywords: Iterable[str] = (),
        name: str | None = None,
    ) -> None:
        __tracebackhide__ = True
        clip = Clip(name or "transcript", text=reference, language=language_code(language), keywords=tuple(keywords))
        transcript = Transcript(text)
        # An absolute limit fails before syrupy is asked, so that no update can clear it.
        alone = self._judge(clip, transcript, None)
        limits = tuple(finding for finding in alone.findings if finding.limit)
        if limits:
            pytest.fail(self._explain(replace(alone, findings=limits)), pytrace=False)
        new = render(take_snapshot(clip, transcript, None, self._settings.style)).encode()
        check_snapshot(self._assertion, name=name, new=new, objection=partial(self._objection, clip, transcript))

    def _objection(self, clip: Clip, transcript: Transcript, stored: bytes) -> str | None:
        try:
            snapshot = parse(stored.decode("utf-8-sig"))
        except (Unreadable, UnicodeDecodeError) as error:
            return f"The snapshot cannot be read: {error}."
        except NewerFormat as error:  # raising is what stops syrupy from replacing the file
            raise AsrsnapError(f"The snapshot is of a newer format: {error}. Upgrade asrsnap.") from None
        outdated = outdated_scores({clip.id: snapshot}, self._settings.style)
        result = self._judge(clip, transcript, outdated.get(clip.id, snapshot))
        return None if result.passed else self._explain(result)

    def _judge(self, clip: Clip, transcript: Transcript, snapshot: Snapshot | None) -> ClipResult:
        """Under the project's rules for no model and no clip in particular."""
        return judge_clip(
            clip,
            snapshot=snapshot,
            output=Output((Recognition(transcript),)),
            normalizer=normalizer_for(self._settings.style, clip.language),
            rules=self._settings.policy("").for_clip("", clip.slices),
        )

    def _explain(self, result: ClipResult) -> str:
        return "\n".join(clip_lines(self._assertion.test_location.testname, result))


class WaveformExtension(TolerantExtension):
    file_extension = "wav"


class WaveformSnapshot:
    def __init__(self, assertion: SnapshotAssertion) -> None:
        self._assertion = assertion.use_extension(WaveformExtension)

    def __call__(
        self,
        samples: ArrayLike,
        *,
        rate: int = RATE,
        rms: float | None = 1e-4,
        similarity: float | None = 0.99,
        name: str | None = None,
    ) -> None:
        __tracebackhide__ = True
        new = _as_frames(samples, rate)

        def objection(stored: bytes) -> str | None:
            try:
                old, old_rate = soundfile.read(io.BytesIO(stored), dtype="float32", always_2d=True)
            except soundfile.SoundFileError:
                return "The snapshot is not a WAV file that can be read."
            if old_rate != rate:
                return f"The signal has {rate} Hz, and the snapshot has {old_rate} Hz."
            return waveform_difference(old, new, rate, rms=rms, similarity=similarity)

        check_snapshot(self._assertion, name=name, new=encode(new, "WAV", "FLOAT", rate), objection=objection)


def _as_frames(samples: ArrayLike, rate: int) -> NDArray[np.float32]:
    """The signal with the shape (samples, channels)."""
    __tracebackhide__ = True
    given = np.asarray(samples)
    has_shape_of_audio = given.ndim in (1, 2) and given.size > 0 and given[0].size <= _MAX_CHANNELS
    if given.dtype.kind != "f" or not has_shape_of_audio:
        raise AsrsnapError(
            "Give floats from -1 to 1, of shape (samples,) or (samples, channels); "
            f"found {given.dtype} of shape {given.shape}."
        )
    not_finite = np.argwhere(~np.isfinite(given))
    if len(not_finite):
        pytest.fail(f"The signal has NaN or infinity at {not_finite[0][0] / rate:.3f} s.", pytrace=False)
    return given.astype(np.float32).reshape(len(given), -1)


def waveform_difference(
    old: NDArray[np.float32], new: NDArray[np.float32], rate: int, *, rms: float | None, similarity: float | None
) -> str | None:
    """How the signals differ, or None if either measure is within its tolerance. Both are frames by channels."""
    if old.shape[1] != new.shape[1]:
        return f"{new.shape[1]} channels, and the snapshot has {old.shape[1]}"
    shared = min(len(old), len(new))
    old_part, new_part = old[:shared].astype(np.float64), new[:shared].astype(np.float64)
    squared_errors = np.square(old_part - new_part).mean(axis=1)
    energy = (np.square(old_part) + np.square(new_part)).mean(axis=1)
    distance = float(np.sqrt(squared_errors.mean())) if shared else 0.0
    likeness = _least_similarity(squared_errors, energy, rate)
    is_near = rms is not None and distance <= rms
    is_alike = similarity is not None and likeness >= similarity

    lines = []
    if len(old) != len(new):
        lines.append(f"{len(new):,} samples, and the snapshot has {len(old):,}")
    if not is_near and not is_alike:
        lines.append(f"RMS difference {distance:.3g} (allowed {rms}); similarity {likeness:.4f} (needed {similarity})")
        lines.append(_where_they_part(squared_errors, rate, rms or 0.0))
    elif lines:
        lines.append(f"they agree until the shorter ends, at {shared / rate:.3f} s")
    return "\n".join(lines) or None


def _where_they_part(squared_errors: Series, rate: int, allowed: float) -> str:
    window = max(1, round(rate * _WINDOW_SECONDS))
    padded = np.pad(squared_errors, (0, window - len(squared_errors) % window))
    levels = np.sqrt(padded.reshape(-1, window).mean(axis=1))
    first = int(np.argmax(levels > min(allowed, levels.max() / 2)))
    worst = int(levels.argmax())
    return f"the signals part at {first * window / rate:.2f} s, and differ most at {worst * window / rate:.2f} s"


def _least_similarity(squared_errors: Series, energy: Series, rate: int) -> float:
    """The similarity of the worst stretch, so that a long signal cannot hide a dropout.

    Unlike a cosine, it falls with a change of gain too.
    """
    if not energy.any():
        return 1.0
    stretches = max(1, int(len(energy) / rate / _STRETCH_SECONDS))
    starts = np.linspace(0, len(energy), stretches, endpoint=False, dtype=int)
    errors, energies = np.add.reduceat(squared_errors, starts), np.add.reduceat(energy, starts)
    # A pause is held to the signal's average level, or faint noise in it would fail.
    return 1 - float((errors / np.maximum(energies, energies.mean())).max())
