"""For a pull request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from asrsnap.judge.clip_result import ClipResult
from asrsnap.judge.comparison import WHOLE, Comparison, ModelResult, SetResult
from asrsnap.report import phrases
from asrsnap.scoring.tokens import join
from asrsnap.wording import percent, plural, printable, shortened

MAX_CHARACTERS = 64_000  # GitHub refuses a comment over 65,536
MARKER = "<!-- asrsnap -->"  # lets a workflow find its own comment
_ICONS = {"good": "✅", "bad": "❌", "news": "🔎", "unknown": "⚠️"}
# Other options may hold a prompt, and so names.
_SAFE_CAUSE = re.compile(r"(engine|weights|device|dtype|attention|language|backend) |\S+ \d\S* -> \d\S*$")
_OPEN_CLIPS, _OPEN_SLICES = 5, 8


def render(comparison: Comparison, *, counts_only: bool = False) -> str:
    """Lists are cut shorter until it fits, so the verdicts always survive."""
    for most in (400, 200, 100, 50, 25, 12, 6, 3, 1):
        text = _Writer(comparison, most, counts_only).document()
        if len(text.encode()) <= MAX_CHARACTERS:
            break
    else:
        kept = text.encode()[: MAX_CHARACTERS - 200].decode(errors="ignore").rpartition("\n### ")[0]
        text = f"{kept}\n\n*Left out: the remaining models. The HTML report has them all.*\n"
    return text


def code(text: str, length: int = 200) -> str:
    """A code span, the one place where GitHub makes no markup, link, mention or emoji of anything."""
    # The span keeps these inert; swapping them too protects renderers and tables that get spans wrong.
    text = printable(shortened(text, length)).translate(_LOOKALIKES).strip()
    return f"`{text}`" if text else "∅"


_LOOKALIKES = str.maketrans({"`": "ˋ", "|": "∣", "<": "‹", "@": "＠"})


def _words(text: str) -> str:
    """One of our own sentences. It may name a slice, a file or a setting, so whatever looks odd becomes code."""
    return re.sub(
        r"\S+", lambda word: word[0] if _PLAIN.fullmatch(word[0]) else code(word[0]), printable(shortened(text, 600))
    )


_PLAIN = re.compile(r"\(?(?:[A-Za-z']+|[+-]?[\d.,/%]+|->|=)[).,:;]*")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: range = range(0)) -> list[str]:
    rule = ["--:" if at in numbers else "---" for at in range(len(header))]
    return ["", *(f"| {' | '.join(row)} |" for row in [header, rule, *rows]), ""]


def _folded(summary: str, lines: list[str]) -> list[str]:
    return ["", f"<details><summary>{summary}</summary>", "", *lines, "", "</details>", ""]


class _Writer:
    def __init__(self, comparison: Comparison, most: int, counts_only: bool) -> None:
        self.comparison, self.most, self.private = comparison, most, counts_only

    def document(self) -> str:
        comparison = self.comparison
        tones = {phrases.tone(model) for model in comparison.models.values()}
        icon = next(_ICONS[tone] for tone in ("unknown", "bad", "news", "good") if tone in tones or tone == "good")
        lines = [MARKER, f"## {icon} asrsnap: {phrases.headline(comparison)}", ""]
        lines += [f"{code(comparison.old_label)} → {code(comparison.new_label)}", ""]
        for model in comparison.models.values():
            lines.append(f"- {_ICONS[phrases.tone(model)]} {code(model.name)}: {self._verdict(model)}")
            lines += [f"  - {_words(note)}" for note in model.notes] + self._cause(model)
        lines += [f"- {_words(note)}" for note in comparison.notes]
        lines += self._edits()
        for model in comparison.models.values():
            lines += self._model(model)
        lines += [*self._matrix(), *self._benches()]
        if self.private:
            lines += ["", "*Counts only: transcripts, references, clip ids and labels' values are left out.*"]
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"

    def _verdict(self, model: ModelResult) -> str:
        sentence = phrases.verdict(model)
        for one in model.sets.values() if self.private else ():
            sentence = sentence.replace(f"slice {one.name},", f"slice {self._slice(model, one.name)},")
        return _words(sentence)

    def _slice(self, model: ModelResult, name: str) -> str:
        """A label may be a speaker's name, so only languages keep theirs."""
        if not self.private or name == WHOLE or name.startswith("language="):
            return name
        return f"{name.partition('=')[0]}-{list(model.sets).index(name)}"

    def _cause(self, model: ModelResult) -> list[str]:
        causes = [c.split()[0] if self.private and not _SAFE_CAUSE.match(c) else c for c in model.causes]
        listed = ", ".join(map(code, causes[:10])) + (f" and {len(causes) - 10} more" if causes[10:] else "")
        return [f"  - **{phrases.cause(model).partition(':')[0]}:** {listed}"] if causes else []

    def _left_out(self, count: int, noun: str) -> list[str]:
        return ["", f"*Left out: {plural(count, noun)}. The HTML report has them all.*"] if count > 0 else []

    def _edits(self) -> Iterator[str]:
        topics = dict.fromkeys(edit.topic for edit in self.comparison.edits)
        yield from ["", "### Edits to the gate itself", ""] if topics else []
        for topic in topics:
            edits = [edit for edit in self.comparison.edits if edit.topic == topic]
            shown = [
                e
                for e in edits
                if not self.private or (topic == "tolerance" and not re.search(r"\b(clips|slices)\.", e.subject))
            ]
            shown = shown[: max(10, self.most // 8) if topic in ("tolerance", "excuse") else min(self.most, 10)]
            rest = f" ({len(edits) - len(shown):,} not listed)" if len(shown) < len(edits) else ""
            yield f"- **{topic}**: {plural(len(edits), 'edit')}{rest}"
            yield from (
                f"  - {code(edit.subject)} {code(edit.detail, 300) if edit.detail else ''}".rstrip() for edit in shown
            )

    def _model(self, model: ModelResult) -> Iterator[str]:
        excused = [clip for clip in model.clips.values() if clip.excuse]
        if not model.notable and model.passed and not excused:
            return
        yield from ["", f"### {code(model.name)}", "", f"{phrases.tally(model).capitalize()}."]
        if not self.private:
            yield from [
                "",
                *(f"- {code(why, 400)} ({plural(len(ids), 'clip')})" for why, ids in list(model.problems.items())[:5]),
            ]
            yield from (
                f"- Excused: {code(clip.id)}, {code(clip.excuse or '')}" for clip in excused[: min(self.most, 20)]
            )
            yield from self._left_out(len(excused) - min(self.most, 20), "excuse")
        sets = phrases.by_interest(model)
        if sets[0].changed.of or sets[0].findings:
            opened = min(_OPEN_SLICES, self.most)
            yield from self._sets(model, sets[:opened])
            if rest := sets[opened:]:
                more = self._sets(model, rest[: self.most]) + self._left_out(len(rest) - self.most, "slice")
                yield from _folded(plural(len(rest), "more slice"), more)
        if self.private:
            return
        if common := [(swap, many) for swap, many in model.swaps[: min(10, self.most)] if many > 1]:
            yield from ["", "**Commonest changes**", ""]
            yield from (f"- {code(old, 60)} → {code(new, 60)}, {many:,} clips" for (old, new), many in common)
        opened = min(_OPEN_CLIPS, self.most) if not model.passed else 0
        if opened and model.notable:
            yield from ["", "**Worst clips** (~~before~~, **after**)", ""]
            yield from (line for clip in model.notable[:opened] for line in self._clip(clip))
        if others := model.notable[opened:]:
            lines = [line for clip in others[: self.most] for line in self._clip(clip)]
            yield from _folded(f"{plural(len(others), 'other clip')} with a difference", lines)
            yield from self._left_out(len(others) - self.most, "clip")

    def _sets(self, model: ModelResult, sets: list[SetResult]) -> list[str]:
        header = [
            "Slice",
            "Clips",
            "Errors before",
            "After",
            "Change (points)",
            "95% interval",
            "Tokens changed",
            "Verdict",
        ]
        rows = [
            [
                "**all clips**" if one.name == WHOLE else code(self._slice(model, one.name), 60),
                f"{len(one.members):,}",
                percent(one.old.rate),
                percent(one.new.rate),
                *phrases.change_of(one),
                percent(one.changed.rate),
                _words("; ".join(finding.title for finding in one.findings))
                or ("not judged" if one.problem else "passes"),
            ]
            for one in sets
        ]
        return _table(header, rows, range(1, 7))

    def _clip(self, clip: ClipResult) -> Iterator[str]:
        why = f": {_words(phrases.reasons(clip))}" if clip.findings or clip.waived else ""
        yield f"- {code(clip.id, 100)} *{clip.kind}*{why}{' (fragile)' if clip.fragile else ''}"
        if clip.change:
            columns = phrases.excerpt(clip.change.columns, 6, 80)
            parts = [
                " ".join([f"~~{code(old)}~~"] * bool(old) + [f"**{code(new)}**"] * bool(new)) if differs else code(old)
                for differs, old, new in phrases.runs(columns)
                if old or new
            ]
            yield f"  - {' '.join(parts)}"
            if clip.clip.text:
                yield f"  - said: {code(join([column.reference for column in columns if column.reference]), 400)}"
        else:
            sides = (("before", clip.old), ("after", clip.new))
            yield from (f"  - {label}: {code(side.transcript.text)}" for label, side in sides if side)

    def _matrix(self) -> list[str]:
        matrix = self.comparison.matrix
        if not matrix:
            return []
        first = self.comparison.models[next(iter(matrix[WHOLE]))]
        rows = [
            [
                code(self._slice(first, name), 60),
                *(f"**{percent(c.rate)}** ★" if c.best else percent(c.rate) for c in cells.values()),
            ]
            for name, cells in list(matrix.items())[: min(self.most, 40)]
        ]
        header = ["Slice", *map(code, matrix[WHOLE])]
        lines = [
            "★ best, and not by chance.",
            *_table(header, rows, range(1, len(header))),
            *self._left_out(len(matrix) - len(rows), "slice"),
        ]
        return _folded("Error rate by model", lines)

    def _benches(self) -> Iterator[str]:
        for bench in self.comparison.benches:
            yield from [
                "",
                f"### {'✅' if bench.passed else '❌'} Speed of {code(bench.model)} on {code(bench.machine)}: "
                + phrases.bench_outcome(bench),
                "",
            ]
            yield from [
                _words(bench.problem),
                *(f"- {many:,} failed: {code(kind)}" for kind, many in bench.errors.items()),
            ]
            rows = ([code(name), *rest] for name, *rest in map(phrases.figure_row, bench.figures))
            yield from _table(["Figure", _words(bench.against), "Now", "Change", ""], rows, range(1, 4))
