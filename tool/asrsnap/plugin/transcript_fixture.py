"""The `transcript_snapshot` fixture: one text, judged as a clip of the gate is."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from syrupy.assertion import SnapshotAssertion

from asrsnap.errors import AsrsnapError
from asrsnap.judge.clip import judge_clip
from asrsnap.judge.results import ClipResult
from asrsnap.judge.sides import Output, take_snapshot
from asrsnap.languages import language_code
from asrsnap.plugin.extensions import TolerantExtension, check_snapshot
from asrsnap.project import find_project
from asrsnap.records.clip import Clip
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.report.terminal import clip_lines
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.stored import outdated_scores
from asrsnap.snapshots.format import NewerFormat, Unreadable, parse, render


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
        new = render(take_snapshot(clip, transcript, None, self._settings.normalizer.style)).encode()
        check_snapshot(self._assertion, name=name, new=new, objection=partial(self._objection, clip, transcript))

    def _objection(self, clip: Clip, transcript: Transcript, stored: bytes) -> str | None:
        try:
            snapshot = parse(stored.decode("utf-8-sig"))
        except (Unreadable, UnicodeDecodeError) as error:
            return f"The snapshot cannot be read: {error}."
        except NewerFormat as error:  # raising is what stops syrupy from replacing the file
            raise AsrsnapError(f"The snapshot is of a newer format: {error}. Upgrade asrsnap.") from None
        outdated = outdated_scores({clip.id: snapshot}, self._settings.normalizer.style)
        result = self._judge(clip, transcript, outdated.get(clip.id, snapshot))
        return None if result.passed else self._explain(result)

    def _judge(self, clip: Clip, transcript: Transcript, snapshot: Snapshot | None) -> ClipResult:
        """Under the project's rules for no model and no clip in particular."""
        return judge_clip(
            clip,
            snapshot=snapshot,
            output=Output((Recognition(transcript),)),
            normalizer=normalizer_for(self._settings.normalizer.style, clip.language),
            rules=self._settings.policy("").for_clip("", clip.slices),
        )

    def _explain(self, result: ClipResult) -> str:
        return "\n".join(clip_lines(self._assertion.test_location.testname, result))
