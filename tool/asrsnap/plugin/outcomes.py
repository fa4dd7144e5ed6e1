"""Following which of the gate's tests ran, in any of xdist's processes, and giving the session its status."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.files import GATE_FILE
from asrsnap.plugin.gate_key import GateKey
from asrsnap.plugin.guard import expects_whole_gate, passed_over, require_typed_options

_LOOKS_FINE = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


class Outcomes:
    """A plugin object, one for each session."""

    def __init__(self, config: pytest.Config, root: Path | None) -> None:
        self._config = config
        self._root = root  # of the project that pytest was started in
        self._ran: dict[str, set[GateKey]] = {}  # by project's root
        self._node_ids: set[str] = set()  # of the same tests
        self._first_with: dict[str, str] = {}  # by problem, the node id of the first test that had it
        self._lines: list[str] = []
        self._could_not_judge = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        tag = getattr(item, "asrsnap_tag", None)
        if tag and (report.when == "call" or (report.failed and tag["problem"])):
            report.asrsnap_tag = tag  # type: ignore[attr-defined]
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._could_not_judge |= report.failed and report.nodeid.endswith(GATE_FILE)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        tag = getattr(report, "asrsnap_tag", None)
        if tag and not report.skipped:  # an expected failure counts as skipped
            self._ran.setdefault(tag["root"], set()).add(GateKey(*tag["key"]))
            self._node_ids.add(report.nodeid)
            self._could_not_judge |= bool(tag["problem"])

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """A stale run is an error in every test, but is worth reading once."""
        tag = getattr(report, "asrsnap_tag", None)
        if not tag or not tag["problem"]:
            return None
        first = self._first_with.setdefault(tag["problem"], report.nodeid)
        return None if first == report.nodeid else ("not judged", "E", "ERROR")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput"):
            return
        self._drop_empty_reports()
        try:
            if self._ran:
                require_typed_options(self._config)  # again, since a hook may have set one after the collection
            for root, ran in self._ran.items():
                from asrsnap.plugin.update import finish

                self._lines += finish(session, Path(root), ran)
            if self._could_not_judge and session.exitstatus == pytest.ExitCode.TESTS_FAILED:
                session.exitstatus = pytest.ExitCode.INTERRUPTED  # 2, as from every command; 1 means drift
            if self._root and session.exitstatus in _LOOKS_FINE and expects_whole_gate(self._config, self._root):
                self._require_whole_gate(session, self._root)
        except pytest.UsageError as error:
            self._lines.append(str(error))
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        except (AsrsnapError, OSError) as error:
            from asrsnap.private import message_of

            self._lines.append(message_of(error, self._root))
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        except KeyboardInterrupt:
            self._lines.append("Interrupted. An update is written whole or not at all; `git status` shows which.")
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def _drop_empty_reports(self) -> None:
        """For each failure, pytest searches every passed setup and teardown for output, which takes quadratic time."""
        reporter: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter and "" in reporter.stats:
            reporter.stats[""] = [one for one in reporter.stats[""] if one.sections or one.nodeid not in self._node_ids]

    def _require_whole_gate(self, session: pytest.Session, root: Path) -> None:
        ran = self._ran.get(str(root))
        example = None
        if ran:
            from asrsnap.plugin.update import session_states, tests_of
            from asrsnap.private import hides_speech

            left_out = tests_of(session_states(self._config, root)) - ran
            if not left_out:
                return
            example = f"{min(left_out).model} / {'a test' if hides_speech(root) else repr(min(left_out).name)}"
        self._lines.append(passed_over(root, example))
        session.shouldfail = "asrsnap's gate was passed over"
        session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._lines:
            return
        from click import unstyle

        terminalreporter.section("asrsnap")
        for line in self._lines:
            terminalreporter.line(line if terminalreporter.hasmarkup else unstyle(line))
