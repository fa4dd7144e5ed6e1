"""The syrupy extensions behind the two snapshot fixtures. Their files live in syrupy's usual __snapshots__/."""

import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import soundfile
from numpy.typing import ArrayLike
from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.single_file import SingleFileSnapshotExtension

from asrsnap.corpus.audio import RATE, encode
from asrsnap.errors import AsrsnapError
from asrsnap.judge.clips import judge_clip
from asrsnap.judge.new_side import Output
from asrsnap.judge.snapshotting import take_snapshot
from asrsnap.judge.waveforms import waveform_difference
from asrsnap.languages import language_code
from asrsnap.project import find_project
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.report.terminal import clip_lines
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.format import NewerFormat, Unreadable, parse, render

Objection = Callable[[bytes], str | None]  # given the stored file, why the new value does not match it


class _Judged(bytes):
    """A snapshot's new content, which brings along the way to judge the old."""

    objection: Objection


class _Tolerant(SingleFileSnapshotExtension):
    def serialize(self, data: Any, **_: Any) -> Any:
        return data

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        return serialized_data.objection(snapshot_data) is None


class TranscriptExtension(_Tolerant):
    file_extension = "transcript"


class WaveformExtension(_Tolerant):
    file_extension = "wav"


def _check(assertion: SnapshotAssertion, name: str | None, content: bytes, objection: Objection) -> None:
    __tracebackhide__ = True
    judged = _Judged(content)
    judged.objection = objection
    if assertion(name=name) != judged:
        result = assertion.executions[assertion.num_executions - 1]
        stored = result.recalled_data
        why = result.exception or (objection(stored) if isinstance(stored, bytes) else "There is no snapshot yet.")
        pytest.fail(f"{why}\nAccept with: pytest --snapshot-update", pytrace=False)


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
        style, rules = self._settings.normalizer.style, self._settings.policy("").for_clip("", clip.slices)
        heard, normalizer = Output((Recognition(Transcript(text)),)), normalizer_for(style, clip.language)
        test = self._assertion.test_location.testname
        unjudged = judge_clip(clip, snapshot=None, output=heard, normalizer=normalizer, rules=rules)
        if limits := tuple(finding for finding in unjudged.findings if finding.limit):
            pytest.fail("\n".join(clip_lines(test, replace(unjudged, findings=limits))), pytrace=False)

        def objection(stored: bytes) -> str | None:
            try:
                result = judge_clip(
                    clip, snapshot=parse(stored.decode("utf-8-sig")), output=heard, normalizer=normalizer, rules=rules
                )
            except (Unreadable, UnicodeDecodeError) as error:
                return f"The snapshot cannot be read: {error}."
            except NewerFormat as error:  # raising is what stops syrupy from replacing the file
                raise AsrsnapError(f"The snapshot is of a newer format: {error}. Upgrade asrsnap.") from None
            return None if result.passed else "\n".join(clip_lines(test, result))

        _check(self._assertion, name, render(take_snapshot(clip, Transcript(text), None, style)).encode(), objection)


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
        given = np.asarray(samples)
        if given.dtype.kind != "f" or given.ndim not in (1, 2) or not given.size or given[0].size > 64:
            raise AsrsnapError(
                "Give floats from -1 to 1, of shape (samples,) or (samples, channels); "
                f"found {given.dtype} of shape {given.shape}."
            )
        if not np.isfinite(given).all():
            pytest.fail(
                f"The signal has NaN or infinity at {np.argwhere(~np.isfinite(given))[0][0] / rate:.3f} s.",
                pytrace=False,
            )
        new = given.astype(np.float32).reshape(len(given), -1)

        def objection(stored: bytes) -> str | None:
            try:
                old, old_rate = soundfile.read(io.BytesIO(stored), dtype="float32", always_2d=True)
            except soundfile.SoundFileError:
                return "The snapshot is not a WAV file that can be read."
            if old_rate != rate:
                return f"{rate} Hz, and the snapshot has {old_rate} Hz"
            return waveform_difference(old, new, rate, rms=rms, similarity=similarity)

        _check(self._assertion, name, encode(new, "WAV", "FLOAT", rate), objection)
