"""The end of a session: write what was accepted, all at once, and sum up each model.

Under xdist this runs in the controller, which collects nothing, so each report carries a tag that names its test.
"""

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from asrsnap.gate.accepting import Choice
    from asrsnap.gate.state import ModelState

Tag = tuple[str, str, str, str, str | None]  # project, model, "clip" or "set", its name, why it cannot be judged
Tests = set[tuple[str, str, str]]  # the middle three of those
STATES = pytest.StashKey[dict[str, list["ModelState"]]]()  # by project


def may_prune(config: pytest.Config, state: "ModelState", states: list["ModelState"], tests: Tests) -> bool:
    """Only when all of the model's tests take part; for a model that is gone from params.yaml, all of every model's."""
    needed: Tests = set()
    for one in [state] if state.new_side.clips else states:
        needed |= {(one.name, "clip", clip) for clip in one.result.clips}
        needed |= {(one.name, "set", name) for name in one.result.sets if one.new_side.clips}
    return state.is_whole and needed <= tests and not config.option.no_cleanup


def adds_new(config: pytest.Config, state: "ModelState") -> bool:
    """syrupy's flag promises to leave existing snapshots alone, which accepting under other weights would not."""
    return bool(config.option.update_new_snapshots_only) and not state.other_weights


class Outcomes:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._ran: dict[str, Tests] = {}  # by project
        self._first_with: dict[str, str] = {}  # a test's id, by problem
        self._lines: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (tag := getattr(item, "asrsnap_tag", None)) and (report.when == "call" or (report.failed and tag[4])):
            report.asrsnap_tag = tag  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if tag := getattr(report, "asrsnap_tag", None):
            root, model, kind, name, _ = tag
            self._ran.setdefault(root, set()).add((model, kind, name))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """A stale run is an error in every test, but is worth reading once."""
        problem = getattr(report, "asrsnap_tag", [None])[-1]
        if problem and self._first_with.setdefault(problem, report.nodeid) != report.nodeid:
            return "not judged", "E", "ERROR"
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._ran or hasattr(self._config, "workerinput"):
            return
        from asrsnap.errors import AsrsnapError

        try:
            for root in self._ran:
                self._finish(root, session)
        except AsrsnapError as error:
            self._lines.append(str(error))
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def _finish(self, root: str, session: pytest.Session) -> None:
        from asrsnap.gate.accepting import device_note, plan_update, write_updates
        from asrsnap.gate.state import environment_notes, load_states
        from asrsnap.project import Project
        from asrsnap.report.terminal import model_summary

        project, option, ran = Project(Path(root)), self._config.option, self._ran[root]
        known = self._config.stash.get(STATES, {}).get(root) or load_states(project, slices=option.asrsnap_slice)
        tested = {model for model, _, _ in ran}
        states = [state for state in known if state.name in tested]
        self._lines += environment_notes()
        for state in states:
            self._lines += model_summary(state.result, pending=not option.asrsnap_refresh)
        if not (option.update_snapshots or option.update_new_snapshots_only):
            return
        if session.exitstatus & pytest.ExitCode.INTERRUPTED:
            self._lines.append("Interrupted, so no snapshot was written.")
            return
        updates = [plan_update(state, self._choice(state, known, ran)) for state in states]
        self._lines += filter(
            None, (device_note(u.state) for u in updates if u.after.provenance != u.state.stored.provenance)
        )
        self._lines += write_updates(project, updates)

    def _choice(self, state: "ModelState", states: list["ModelState"], ran: Tests) -> "Choice":
        from asrsnap.gate.accepting import Choice
        from asrsnap.judge.comparison import Kind

        option, result = self._config.option, state.result
        clips = [clip for clip in result.clips.values() if (state.name, "clip", clip.id) in ran]
        if not option.update_snapshots:
            return Choice([clip.id for clip in clips if clip.kind == Kind.NEW and adds_new(self._config, state)])
        return Choice(
            [clip.id for clip in clips if not (option.asrsnap_also and clip.passed and not option.asrsnap_clip)],
            [name for name in result.sets if (state.name, "set", name) in ran],
            result.clips if may_prune(self._config, state, states, ran) else (),
            option.asrsnap_refresh,
            option.asrsnap_also,
        )

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            from click import unstyle

            terminalreporter.section("asrsnap")
            for line in self._lines:
                terminalreporter.line(line if terminalreporter.hasmarkup else unstyle(line))
