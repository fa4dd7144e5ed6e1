"""The gate's tests. The judging is done by the time that they run, so each only reports its own result."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NoReturn, cast

import pytest
from click import unstyle

from asrsnap.errors import AsrsnapError
from asrsnap.gate.choices import needs_accepting, refusal
from asrsnap.gate.state import ModelState
from asrsnap.judge.results import ClipResult, Finding, Kind, SetResult
from asrsnap.plugin.keys import GateKey
from asrsnap.plugin.selection import adds_new, may_prune
from asrsnap.project import NO_CLIPS, Project
from asrsnap.report import terminal

_NEEDS_WHOLE_RUN = "That needs a whole run first, with no failed clip and no slice chosen."
_NOT_DELETED = "a snapshot is deleted only by a whole, clean update. To accept everything: pytest --snapshot-update"


class ModelNode(pytest.Collector):
    """The parent of one model's tests, with what they share."""

    def __init__(self, *, project: Project, state: ModelState, **node: Any) -> None:
        super().__init__(**node)
        self.project = project
        self.state = state
        self.add_marker("asrsnap")

    @cached_property
    def selected(self) -> set[GateKey]:
        """The project's tests that this session runs."""
        gate_tests = (item for item in self.session.items if isinstance(item, GateTest))
        return {test.key for test in gate_tests if test.model.project.root == self.project.root}

    @cached_property
    def refusal(self) -> str | None:
        """Why an update with the selected tests takes no transcript of this model, if it takes none."""
        return refusal(self.state, [key.name for key in self.selected if key.model == self.name and not key.is_set])

    @cached_property
    def prunes(self) -> bool:
        """Whether an update with the selected tests deletes the snapshots of this model's removed clips."""
        return may_prune(self.config, self.project.root, self.state, self.selected)


class PlainTest(pytest.Item):
    """A test that fails with a message and no traceback."""

    def reportinfo(self) -> tuple[Path, int, str]:
        title = self.nodeid.partition("::")[2].replace("::", " / ").rstrip("/")
        return self.path, 0, title

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # Even with no traceback shown, pytest would walk one, and that dominates a run with many failures.
        if excinfo.errisinstance(pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo)


class NoClips(PlainTest):
    """Stands for a model when clips.csv is empty, since a gate with no tests would be green."""

    def runtest(self) -> None:
        _fail(NO_CLIPS)


class GateTest(PlainTest):
    """The test of a clip or of a set. In an update it passes if its failure is going to be accepted."""

    is_set: ClassVar[bool]

    def __init__(self, *, result: ClipResult | SetResult, subject: str, **node: Any) -> None:
        super().__init__(**node)
        self.result = result
        self.model = cast(ModelNode, self.parent)
        self.key = GateKey(self.model.name, self.is_set, subject)
        # Plain types only, since xdist sends this from process to process.
        self.asrsnap_tag = {"root": str(self.model.project.root), "key": tuple(self.key), "problem": result.problem}

    def setup(self) -> None:
        problem = self.result.problem
        if problem:
            _fail(problem[0].upper() + problem[1:])

    def runtest(self) -> None:
        findings = self.result.findings
        if not findings:
            return
        if not self.is_updating():
            lines = [self.explain(findings)]
            if self.takes_transcripts() and refusal(self.model.state):
                lines.append(_NEEDS_WHOLE_RUN)
            _fail("\n".join(lines))
        obstacle = self.obstacle()
        if obstacle:
            _fail(f"Not accepted: {obstacle}")
        limits = tuple(finding for finding in findings if finding.limit)
        if limits:
            _fail(self.explain(limits))

    def is_updating(self) -> bool:
        return bool(self.config.option.update_snapshots)

    def obstacle(self) -> str | None:
        """Why an update cannot accept this test's failure, if it cannot."""
        return self.model.refusal if self.takes_transcripts() else None

    def takes_transcripts(self) -> bool:
        """Whether accepting this test's failure writes any transcript of the run."""
        raise NotImplementedError

    def explain(self, findings: tuple[Finding, ...]) -> str:
        raise NotImplementedError


class ClipTest(GateTest):
    is_set = False
    result: ClipResult

    def is_updating(self) -> bool:
        is_added = self.result.kind == Kind.NEW and adds_new(self.config, self.model.state)
        return is_added or super().is_updating()

    def obstacle(self) -> str | None:
        if self.result.kind == Kind.REMOVED:
            return None if self.model.prunes else _NOT_DELETED
        return super().obstacle()

    def takes_transcripts(self) -> bool:
        return self.result.drifted

    def explain(self, findings: tuple[Finding, ...]) -> str:
        only_whole = self.model.state.result.only_whole
        return terminal.clip_failure(self.model.name, replace(self.result, findings=findings), only_whole)


class SetTest(GateTest):
    is_set = True
    result: SetResult

    def takes_transcripts(self) -> bool:
        return needs_accepting(self.result)

    def explain(self, findings: tuple[Finding, ...]) -> str:
        only_whole = self.model.state.result.only_whole
        return terminal.set_failure(self.model.name, replace(self.result, findings=findings), only_whole)


class BenchTest(PlainTest):
    """The speed gate of one model."""

    def __init__(self, *, project: Project, model: str, **node: Any) -> None:
        super().__init__(**node)
        self.project = project
        self.model = model
        self.add_marker("asrsnap_bench")

    def runtest(self) -> None:
        from asrsnap.bench.benching import bench

        try:
            result = bench(self.project, self.model, update=self.config.option.update_snapshots)
        except AsrsnapError as error:
            _fail(str(error))
        if not result.passed:
            _fail(unstyle("\n".join([*terminal.bench_lines(result), "Accept with: asrsnap bench --update"])))


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(message, pytrace=False) from None
