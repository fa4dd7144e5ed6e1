"""The gate's tests: one for each model and clip, and one for each set of clips."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import pytest
from click import unstyle

from asrsnap.errors import AsrsnapError
from asrsnap.gate.accepting import needs_accepting, refusal
from asrsnap.gate.state import ModelState, load_states
from asrsnap.judge.comparison import ClipResult, Finding, Kind, SetResult
from asrsnap.plugin.outcomes import STATES, Tag, adds_new, may_prune
from asrsnap.project import Project, find_project
from asrsnap.report import terminal
from asrsnap.wording import printable, quoted, suggestion


def collect_models(module: pytest.Collector, folder: Path) -> list[pytest.Collector | pytest.Item]:
    config = module.config
    if not config.pluginmanager.hasplugin("syrupy"):
        raise module.CollectError("asrsnap's gate needs the syrupy plugin, which is disabled.")
    try:
        project = find_project(folder)
        if not project.clips:
            return [NoClips.from_parent(module, name=name, project=project) for name in project.settings.models]
        states = load_states(project, slices=config.getoption("asrsnap_slice"))
    except AsrsnapError as error:
        raise module.CollectError(str(error)) from None
    config.stash.setdefault(STATES, {})[str(project.root)] = states
    return [ModelTests.from_parent(module, name=state.name, project=project, state=state) for state in states]


def keep_chosen(config: pytest.Config, items: list[pytest.Item]) -> None:
    """By exact name: `-k dose-3` would also accept dose-30, and cannot spell every id."""
    wanted = {(kind, printable(name)) for kind in ("clip", "set") for name in config.getoption(f"asrsnap_{kind}")}
    ours = {
        item: (item.kind, printable(f"{item.model.name}/{item.key}")) for item in items if isinstance(item, GateTest)
    }
    for kind, name in wanted - set(ours.values()) if ours else ():
        hint = suggestion(name, [known for of, known in ours.values() if of == kind])
        raise pytest.UsageError(f"--asrsnap-{kind}: there is no test of {quoted(name)}. {hint}")
    kept = {item for item, key in ours.items() if not wanted or key in wanted}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


class ModelTests(pytest.Collector):
    def __init__(self, *, project: Project, state: ModelState, **node: Any) -> None:
        super().__init__(**node)
        self.project, self.state = project, state
        self.add_marker("asrsnap")

    def collect(self) -> Iterator[pytest.Item]:
        result = self.state.result
        # Node ids split at `::` and `[`; a name that ends in a slash is one that no clip can have.
        for clip in result.clips.values():
            yield ClipTest.from_parent(self, name=clip.id.translate(_NODE_SAFE), result=clip, key=clip.id)
        for name, one in result.sets.items() if self.state.new_side.clips else ():
            yield SetTest.from_parent(self, name=f"{printable(name.translate(_NODE_SAFE))}/", result=one, key=name)
        if "asrsnap_bench" in self.config.getoption("markexpr") and self.state.new_side.clips:
            yield BenchTest.from_parent(self, name="speed and memory//")

    @cached_property
    def prunes(self) -> bool:
        root = str(self.project.root)
        tags = (item.asrsnap_tag for item in self.session.items if isinstance(item, GateTest))
        selected = {tag[1:4] for tag in tags if tag[0] == root}
        return may_prune(self.config, self.state, self.config.stash[STATES][root], selected)


_NODE_SAFE = str.maketrans({"%": "%25", ":": "%3A", "[": "%5B", "]": "%5D"} | {chr(n): f"%{n:02X}" for n in range(32)})


class PlainTest(pytest.Item):
    """Fails with a message and no traceback."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid.partition("::")[2].replace("::", " / ").rstrip("/")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # Even with no traceback shown, pytest would walk one, and that dominates a run with many failures.
        return str(excinfo.value) if excinfo.errisinstance(pytest.fail.Exception) else super().repr_failure(excinfo)


class NoClips(PlainTest):
    def __init__(self, *, project: Project, **node: Any) -> None:
        super().__init__(**node)
        self.project = project

    def runtest(self) -> None:
        try:
            self.project.require_clips()
        except AsrsnapError as error:
            _fail(str(error))


class GateTest(PlainTest):
    kind: str

    def __init__(self, *, result: ClipResult | SetResult, key: str, **node: Any) -> None:
        super().__init__(**node)
        assert isinstance(self.parent, ModelTests)
        self.result, self.key, self.model = result, key, self.parent
        self.asrsnap_tag: Tag = (str(self.model.project.root), self.model.name, self.kind, key, result.problem)

    def setup(self) -> None:
        if self.result.problem:
            _fail(self.result.problem[0].upper() + self.result.problem[1:])

    def runtest(self) -> None:
        if not self.result.findings:
            return
        if not self.is_updating():
            _fail(self.explain(self.result.findings) + self._reach())
        if why := self.obstacle():
            _fail(f"Not accepted: {why}")
        if limits := tuple(finding for finding in self.result.findings if finding.limit):
            _fail(self.explain(limits))

    def _reach(self) -> str:
        takes = self.result.drifted if isinstance(self.result, ClipResult) else needs_accepting(self.result)
        if takes and self.model.state.other_weights:
            return "\nThe weights are new, so that accepts every clip of this model, the other failures too."
        return ""

    def is_updating(self) -> bool:
        return bool(self.config.getoption("update_snapshots"))

    def obstacle(self) -> str | None:
        return refusal(self.model.state)

    def explain(self, findings: tuple[Finding, ...]) -> str:
        raise NotImplementedError


class ClipTest(GateTest):
    kind = "clip"
    result: ClipResult

    def is_updating(self) -> bool:
        return super().is_updating() or (self.result.kind == Kind.NEW and adds_new(self.config, self.model.state))

    def obstacle(self) -> str | None:
        if self.result.kind != Kind.REMOVED:
            return super().obstacle() if self.result.drifted else None
        if self.model.prunes:
            return None
        return "a snapshot is deleted only by a whole, clean update. Run plain `pytest --snapshot-update`."

    def explain(self, findings: tuple[Finding, ...]) -> str:
        return terminal.clip_failure(self.model.name, replace(self.result, findings=findings))


class SetTest(GateTest):
    kind = "set"
    result: SetResult

    def explain(self, findings: tuple[Finding, ...]) -> str:
        return terminal.set_failure(self.model.name, replace(self.result, findings=findings))


class BenchTest(PlainTest):
    def __init__(self, **node: Any) -> None:
        super().__init__(**node)
        self.add_marker("asrsnap_bench")

    def runtest(self) -> None:
        from asrsnap.bench.benching import bench

        assert isinstance(self.parent, ModelTests)
        try:
            result = bench(self.parent.project, self.parent.name, update=self.config.getoption("update_snapshots"))
        except AsrsnapError as error:
            _fail(str(error))
        if not result.passed:
            _fail(unstyle("\n".join([*terminal.bench_lines(result), "Accept with: asrsnap bench --update"])))


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(message, pytrace=False) from None
