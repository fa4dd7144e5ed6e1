"""The conversation of `asrsnap review`."""

from collections.abc import Mapping
from dataclasses import dataclass

import click

from asrsnap.gate.choices import Choice, device_note, needs_accepting, refusal
from asrsnap.gate.planning import Update, plan_update
from asrsnap.gate.state import ModelState
from asrsnap.judge.clip_result import ClipResult, Kind
from asrsnap.report import terminal
from asrsnap.wording import plural


@dataclass
class Review:
    """Nothing is written until the end, so Ctrl-C leaves every snapshot as it was."""

    stopped: bool = False

    def walk(self, state: ModelState) -> Update:
        if self.stopped:
            return plan_update(state, Choice())
        click.echo(
            "\n".join([*terminal.model_summary(state.result, pending=True), *filter(None, [device_note(state)])])
        )
        if why := refusal(state):
            click.echo(f"Skipped: {why}")
            return plan_update(state, Choice())
        if state.other_weights and not state.result.passed:
            click.secho(
                "The weights are new: accepting any transcript refreshes every clip, skipped ones too.", bold=True
            )
        clips = self._clips(state)
        choice = Choice(clips, (), clips if state.is_whole else ())
        # A slice may pass once its worst clips are accepted, so each is judged on what would be left.
        sets: list[str] = []
        left = state.judge(plan_update(state, choice).after)
        for name in left.sets:
            if not self.stopped and needs_accepting(left.sets[name]):
                click.echo("\n".join(["", *terminal.set_lines(state.name, left.sets[name])]))
                if self._ask({"a": "accept all its changed clips, skipped ones too"}) == "a":
                    sets.append(name)
                    choice = Choice(choice.clips, sets, choice.remove)
                    left = state.judge(plan_update(state, choice).after)
        return plan_update(state, choice)

    def _clips(self, state: ModelState) -> set[str]:
        failing = [
            clip
            for clip in state.result.notable
            if needs_accepting(clip) and (clip.kind != Kind.REMOVED or state.is_whole)
        ]
        alike: dict[object, list[str]] = {}
        for clip in reversed(failing):
            alike.setdefault(_signature(clip), []).append(clip.id)
        accepted: set[str] = set()
        for at, clip in enumerate(failing, 1):
            if self.stopped or clip.id in accepted:
                continue
            title, *rest = terminal.clip_lines(state.name, clip)
            click.echo("\n".join(["", click.style(f"[{at}/{len(failing)}] {title}", bold=True), *rest]))
            same = alike[_signature(clip)]  # this clip, and those still to come
            key = self._ask(
                {"a": "accept"}
                | ({"A": f"accept all {plural(len(same), 'clip')} with this change"} if same[1:] else {})
            )
            accepted.update({"a": [clip.id], "A": same}.get(key, ()))
            same.pop()
        return accepted

    def _ask(self, offers: Mapping[str, str]) -> str:
        keys = {**offers, "s": "skip", "q": "save and quit"}
        click.echo(
            "  " + "   ".join(f"{click.style(key, fg='cyan', bold=True)} {action}" for key, action in keys.items())
        )
        while (key := click.getchar()) not in keys:
            pass
        click.echo(f"  -> {keys[key]}")
        self.stopped = key == "q"
        return key


def _signature(clip: ClipResult) -> object:
    return frozenset(clip.change.swaps if clip.change else ()), frozenset(finding.title for finding in clip.findings)
