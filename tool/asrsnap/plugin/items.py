"""The gate's tests: one for each model and clip, and one for each set. Each only reports its own result."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, cast

import pytest
from click import unstyle

from asrsnap.errors import AsrsnapError
from asrsnap.files import find_root
from asrsnap.gate.state import ModelState, load_states
from asrsnap.gate.update import refusal
from asrsnap.judge.results import WHOLE, ClipResult, Finding, Kind, SetResult
from asrsnap.plugin.gate_key import GateKey
from asrsnap.plugin.guard import require_typed_options
from asrsnap.plugin.update import STATES, adds_new, may_prune
from asrsnap.private import LEFT_OUT, hides_speech, message_of
from asrsnap.project import NO_CLIPS, Project, find_project
from asrsnap.report import terminal
from asrsnap.signals import stopping_like_ctrl_c
from asrsnap.wording import printable, quoted, suggestion

# pytest splits a node id at `::` and `[`.
_NODE_SAFE = str.maketrans({"%": "%25", ":": "%3A", "[": "%5B", "]": "%5D"})

_NEEDS_WHOLE_RUN = "That needs a whole run first, with no failed clip and no slice chosen."
_NOT_DELETED = "a snapshot is deleted only by a whole, clean update. To accept everything: pytest --snapshot-update"


def collect_models(module: pytest.Collector, folder: Path) -> list[pytest.Collector | pytest.Item]:
    config = module.config
    if not config.pluginmanager.hasplugin("syrupy"):
        raise module.CollectError("asrsnap's gate needs the syrupy plugin, which is disabled.")
    until_the_end = ExitStack()
    until_the_end.enter_context(stopping_like_ctrl_c())
    config.add_cleanup(until_the_end.close)
    try:
        require_typed_options(config)
        project = find_project(folder)
        if not project.clips:
            return [NoClips.from_parent(module, name=name) for name in project.settings.models]
        states = load_states(project, slices=config.option.asrsnap_slice)
    except (AsrsnapError, OSError, pytest.UsageError) as error:
        raise module.CollectError(message_of(error, find_root(folder))) from None
    config.stash.setdefault(STATES, {})[project.root] = states
    return [ModelTests.from_parent(module, name=state.name, project=project, state=state) for state in states]


class ModelTests(pytest.Collector):
    """The parent of one model's tests, with what they share."""

    def __init__(self, *, project: Project, state: ModelState, **node: Any) -> None:
        super().__init__(**node)
        self.project = project
        self.state = state
        self.hides_speech = hides_speech(project.root)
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

    def collect(self) -> Iterator[pytest.Item]:
        result = self.state.result
        for number, clip in enumerate(result.clips.values(), 1):
            name = f"clip-{number}" if self.hides_speech else _node_name(clip.id)
            yield GateTest.from_parent(self, name=name, result=clip)
        if self.state.is_left_over:
            return
        # The other tests' names end in a slash, which no clip's id does.
        for number, (subject, one) in enumerate(result.sets.items()):
            name = f"slice-{number}" if self.hides_speech and subject != WHOLE else _node_name(subject)
            yield GateTest.from_parent(self, name=f"{name}/", result=one)
        if "asrsnap_bench" in self.config.option.markexpr:
            bench_test = BenchTest.from_parent(self, name="speed and memory//")
            bench_test.add_marker("asrsnap_bench")
            yield bench_test


def _node_name(name: str) -> str:
    return printable(name.translate(_NODE_SAFE))


def keep_chosen(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keep only the gate's tests, and of those the ones that --asrsnap-clip and --asrsnap-set name, if they name any.

    These go by exact name: `-k dose-3` would also accept dose-30, and cannot spell every id.
    """
    kept: set[pytest.Item] = {item for item in items if isinstance(item, GateTest | NoClips)}
    if kept and (config.option.asrsnap_clip or config.option.asrsnap_set):
        kept = _named(items, "--asrsnap-clip", is_set=False) | _named(items, "--asrsnap-set", is_set=True)
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def _named(items: list[pytest.Item], flag: str, *, is_set: bool) -> set[pytest.Item]:
    tests = [item for item in items if isinstance(item, GateTest) and item.key.is_set == is_set]
    names = {test: printable(f"{test.key.model}/{test.key.name}") for test in tests}
    wanted = set(map(printable, items[0].config.getoption(flag)))
    unknown = sorted(wanted - set(names.values()))
    if unknown:
        hint = suggestion(unknown[0], names.values())
        raise pytest.UsageError(f"{flag}: there is no test of {quoted(unknown[0])}. {hint}")
    return {test for test, name in names.items() if name in wanted}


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


class GateTest(PlainTest):
    """The test of a clip or of a set. In an update it passes if its failure is going to be accepted."""

    def __init__(self, *, result: ClipResult | SetResult, **node: Any) -> None:
        super().__init__(**node)
        self.result = result
        self.model = cast(ModelTests, self.parent)
        if isinstance(result, ClipResult):
            self.key = GateKey(self.model.name, is_set=False, name=result.id)
        else:
            self.key = GateKey(self.model.name, is_set=True, name=result.name)
        # Plain types only, since xdist sends this from process to process.
        self.asrsnap_tag = {"root": str(self.model.project.root), "key": tuple(self.key), "problem": result.problem}

    def setup(self) -> None:
        problem = self.result.problem
        if problem:
            _fail(message_of(problem[0].upper() + problem[1:], self.model.project.root))

    def runtest(self) -> None:
        result, state = self.result, self.model.state
        if not result.findings:
            return
        kind = result.kind if isinstance(result, ClipResult) else None
        # Whether accepting this failure writes any transcript of the run.
        takes_transcripts = result.drifted if isinstance(result, ClipResult) else result.needs_accepting
        is_updating = self.config.option.update_snapshots or (kind == Kind.NEW and adds_new(self.config, state))
        if not is_updating:
            caveat = f"\n{_NEEDS_WHOLE_RUN}" if takes_transcripts and refusal(state) else ""
            _fail(self._explain(result.findings) + caveat)
        if kind == Kind.REMOVED:
            if not self.model.prunes:
                _fail(f"Not accepted: {_NOT_DELETED}")
        elif takes_transcripts and self.model.refusal:
            _fail(f"Not accepted: {self.model.refusal}")
        limits = tuple(finding for finding in result.findings if finding.limit)
        if limits:
            _fail(self._explain(limits))

    def _explain(self, findings: tuple[Finding, ...]) -> str:
        result = replace(self.result, findings=findings)
        return terminal.failure(self.model.name, result, self.model.state.result.only_whole)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if not self.model.hides_speech:
            return super().repr_failure(excinfo)
        return f"{'; '.join(dict.fromkeys(finding.title for finding in self.result.findings))}\n{LEFT_OUT}"


class NoClips(PlainTest):
    """Stands for a model when clips.csv is empty, since a gate with no tests would be green."""

    def runtest(self) -> None:
        _fail(NO_CLIPS)


class BenchTest(PlainTest):
    """The speed gate of one model."""

    def runtest(self) -> None:
        from asrsnap.bench.verdict import bench

        model = cast(ModelTests, self.parent)
        try:
            result = bench(model.project, model.name, update=self.config.option.update_snapshots)
        except AsrsnapError as error:
            _fail(message_of(error, model.project.root))
        if not result.passed:
            _fail(unstyle("\n".join([*terminal.bench_lines(result), "Accept with: asrsnap bench --update"])))


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(message, pytrace=False) from None
