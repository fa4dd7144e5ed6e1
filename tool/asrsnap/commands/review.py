"""`asrsnap review`: going through the failures one by one."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import replace

import click

from asrsnap.commands.shared import here
from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import ModelState, judged_states
from asrsnap.gate.update import (
    Choice,
    Update,
    device_note,
    everything,
    plan_update,
    refusal,
    write_updates,
)
from asrsnap.judge.results import ClipResult, Kind
from asrsnap.report import terminal
from asrsnap.wording import plural


@click.command()
@click.argument("models", nargs=-1)
def review(models: tuple[str, ...]) -> None:
    """Go through the failures one by one, and accept or skip each."""

    if not sys.stdin.isatty():
        raise AsrsnapError(
            "`review` needs a terminal. `asrsnap accept` accepts everything, and `asrsnap diff` shows it."
        )
    project, session = here(), Review()
    updates = [session.walk(state) for state in judged_states(project, models)]
    click.echo("\n".join(["", *write_updates(project, updates)]))


class Review:
    """Asks about each failure in turn. It writes nothing, so Ctrl-C leaves every snapshot as it was."""

    def __init__(self) -> None:
        self._has_quit = False

    def walk(self, state: ModelState) -> Update:
        """The update of one model that the user's answers add up to."""
        if self._has_quit or not _introduce(state):
            return plan_update(state, Choice())
        if state.result.only_whole and not state.result.passed:
            return plan_update(state, self._choose_all_or_none(state))
        clips = self._choose_clips(state)
        choice = Choice(clips=clips, remove=clips if state.is_whole else ())
        return plan_update(state, self._choose_sets(state, choice))

    def _choose_all_or_none(self, state: ModelState) -> Choice:
        for clip in _failing_clips(state):
            _show("", *terminal.clip_lines(state.name, clip))
        _show("", click.style(f"No clip can be accepted alone: {state.result.only_whole}.", bold=True))
        key = self._ask({"A": f"accept everything of {state.name}"})
        return everything(state) if key == "A" else Choice()

    def _choose_clips(self, state: ModelState) -> set[str]:
        failing = _failing_clips(state)
        to_come: dict[Hashable, list[str]] = {}  # the ids that have not been asked about, by their change
        for clip in reversed(failing):
            to_come.setdefault(_signature(clip), []).append(clip.id)
        accepted: set[str] = set()
        for number, clip in enumerate(failing, 1):
            if self._has_quit or clip.id in accepted:
                continue
            heading, *body = terminal.clip_lines(state.name, clip)
            _show("", click.style(f"[{number}/{len(failing)}] {heading}", bold=True), *body)
            alike = to_come[_signature(clip)]
            offers = {"a": "accept"}
            if len(alike) > 1:
                offers["A"] = f"accept all {plural(len(alike), 'clip')} with this change"
            key = self._ask(offers)
            if key == "a":
                accepted.add(clip.id)
            elif key == "A":
                accepted.update(alike)
            alike.pop()  # this clip
        return accepted

    def _choose_sets(self, state: ModelState, choice: Choice) -> Choice:
        """A slice may pass once its worst clips are accepted, so each is judged on what would be left."""
        left = state.judge(plan_update(state, choice).after)
        for name in list(left.sets):
            if self._has_quit or not left.sets[name].needs_accepting:
                continue
            _show("", *terminal.set_lines(state.name, left.sets[name]))
            if self._ask({"a": "accept all its changed clips, skipped ones too"}) == "a":
                choice = replace(choice, sets=[*choice.sets, name])
                left = state.judge(plan_update(state, choice).after)
        return choice

    def _ask(self, offers: Mapping[str, str]) -> str:
        """`offers` says what each key does. Returns the one that was pressed."""
        actions = {**offers, "s": "skip", "q": "save and quit"}
        menu = [f"{click.style(key, fg='cyan', bold=True)} {action}" for key, action in actions.items()]
        _show("  " + "   ".join(menu))
        pressed = click.getchar()
        while pressed not in actions:
            pressed = click.getchar()
        _show(f"  -> {actions[pressed]}")
        self._has_quit = pressed == "q"
        return pressed


def _introduce(state: ModelState) -> bool:
    """Prints where the model stands, and returns whether anything of it can be accepted."""
    _show(*terminal.model_summary(state.result, pending=True))
    warning, why_not = device_note(state), refusal(state)
    if warning:
        _show(warning)
    if why_not:
        _show(f"Skipped: {why_not}")
    return not why_not


def _failing_clips(state: ModelState) -> list[ClipResult]:
    """Worst first. A removed clip is left out unless the run is whole, since only then can its snapshot go."""
    failing = [clip for clip in state.result.notable if clip.needs_accepting]
    return [clip for clip in failing if clip.kind != Kind.REMOVED or state.is_whole]


def _signature(clip: ClipResult) -> Hashable:
    """Equal for clips in which the same words changed, for the same reasons."""
    swaps = clip.change.swaps if clip.change else ()
    return frozenset(swaps), frozenset(finding.title for finding in clip.findings)


def _show(*lines: str) -> None:
    click.echo("\n".join(lines))
