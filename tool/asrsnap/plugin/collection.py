"""Collecting the gate's tests: one for each model and clip, and one for each set of clips."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import load_states
from asrsnap.plugin.guard import require_typed_options
from asrsnap.plugin.items import BenchTest, ClipTest, GateTest, ModelNode, NoClips, SetTest
from asrsnap.plugin.selection import STATES
from asrsnap.project import find_project
from asrsnap.signals import stopping_like_ctrl_c
from asrsnap.wording import printable, quoted, suggestion

# pytest splits a node id at `::` and `[`.
_NODE_SAFE = str.maketrans({"%": "%25", ":": "%3A", "[": "%5B", "]": "%5D"})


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
        raise module.CollectError(str(error)) from None
    config.stash.setdefault(STATES, {})[project.root] = states
    return [ModelTests.from_parent(module, name=state.name, project=project, state=state) for state in states]


class ModelTests(ModelNode):
    """The tests of one model."""

    def collect(self) -> Iterator[pytest.Item]:
        result = self.state.result
        for clip in result.clips.values():
            yield ClipTest.from_parent(self, name=_node_name(clip.id), result=clip, subject=clip.id)
        if self.state.is_left_over:
            return
        # The other tests' names end in a slash, which no clip's id does.
        for name, one in result.sets.items():
            yield SetTest.from_parent(self, name=f"{_node_name(name)}/", result=one, subject=name)
        if "asrsnap_bench" in self.config.option.markexpr:
            yield BenchTest.from_parent(self, name="speed and memory//", project=self.project, model=self.name)


def _node_name(name: str) -> str:
    return printable(name.translate(_NODE_SAFE))


def keep_chosen(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keep only the gate's tests, and of those the ones that --asrsnap-clip and --asrsnap-set name, if they name any.

    These go by exact name: `-k dose-3` would also accept dose-30, and cannot spell every id.
    """
    kept: set[pytest.Item] = {item for item in items if isinstance(item, GateTest | NoClips)}
    if kept and (config.option.asrsnap_clip or config.option.asrsnap_set):
        kept = _named(config, items, ClipTest, "--asrsnap-clip") | _named(config, items, SetTest, "--asrsnap-set")
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def _named(config: pytest.Config, items: list[pytest.Item], kind: type[GateTest], flag: str) -> set[pytest.Item]:
    names = {item: printable(f"{item.key.model}/{item.key.name}") for item in items if isinstance(item, kind)}
    wanted = set(map(printable, config.getoption(flag)))
    unknown = sorted(wanted - set(names.values()))
    if unknown:
        hint = suggestion(unknown[0], names.values())
        raise pytest.UsageError(f"{flag}: there is no test of {quoted(unknown[0])}. {hint}")
    return {item for item, name in names.items() if name in wanted}
