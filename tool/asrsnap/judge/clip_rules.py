"""What fails a clip on its own: the changes that a person would never let through."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import regex
from rapidfuzz.distance import Levenshtein

from asrsnap.judge.comparison import Change, Column, Finding
from asrsnap.judge.symptoms import symptoms
from asrsnap.judge.timing import timing_findings
from asrsnap.records.clip import Clip
from asrsnap.records.tolerance import Rules
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import Edit, columns, edits, matches
from asrsnap.scoring.critical import negation_places, number_places
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.measures import keyword_places, reference_tokens
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import Tokens, join
from asrsnap.wording import percent, plural

_PASSAGE = 100  # reference tokens; a long clip counts as several, or an hour would weigh as much as a word
_AROUND = 12  # tokens on each side of an edit that can be part of its number
_COINCIDENCE = 2  # matching tokens inside a lost run; a common word finds a twin by accident
_WRITTEN = regex.compile(r"\p{Han}|[\w--\p{Han}]+(?:['’.,:][\w--\p{Han}]+)*|\S", regex.V1)
_PUNCTUATION = regex.compile(r"[\p{P}--[%&#@]]", regex.V1)


@dataclass
class Pair:
    """An old and a new transcript of one clip, in one spelling with each other and with the reference."""

    clip: Clip
    old: Transcript
    new: Transcript
    normalizer: Normalizer
    context: str = ""
    duration: float | None = None

    def __post_init__(self) -> None:
        respell = self.normalizer.respell
        self.said, old, new = (
            reference_tokens(t, self.normalizer) for t in (self.clip.text, self.old.text, self.new.text)
        )
        self.before, self._heard = respell(self.said, old), respell(self.said, new)
        self.after = self.before if respell(old, new) == old else respell(self.before, self._heard)
        self.edits = edits(self.before, self.after)
        self.changed = Levenshtein.distance(self.before, self.after)
        self.errors_before = Levenshtein.distance(self.said, self.before)
        self.errors_after = Levenshtein.distance(self.said, self._heard)

    def was_right(self, places: range) -> bool:
        """Whether the old transcript had these tokens right; for no tokens, the gap where they would go."""
        if not self.clip.text:
            return True
        if places:
            return all(at in self._right for at in places)
        return self._right.get(places.start, -9) - self._right.get(places.start - 1, -9) == 1

    @cached_property
    def _right(self) -> dict[int, int]:
        return matches(self.before, self.said) | {-1: -1, len(self.before): len(self.said)}

    def change(self) -> Change | None:
        if not self.changed:
            return None
        others = [self.after, self.said] if self.clip.text else [self.after]
        swaps = [
            (join(self.before[old.start : old.stop]), join(self.after[new.start : new.stop])) for old, new in self.edits
        ]
        return Change(
            self.changed, tuple(Column(*row) for row in columns(self.before, *others)), tuple(swaps), self._passages()
        )

    def _passages(self) -> tuple[tuple[int, int], ...]:
        many = len(self.said) // _PASSAGE
        if many < 2:
            return ((self.errors_after - self.errors_before, len(self.said)),) if self.clip.text else ()
        added = [0] * many
        for sign, tokens in ((-1, self.before), (1, self._heard)):
            for edit in Levenshtein.editops(self.said, tokens):
                added[min(edit.src_pos // _PASSAGE, many - 1)] += sign
        return tuple(zip(added, [_PASSAGE] * (many - 1) + [_PASSAGE + len(self.said) % _PASSAGE], strict=True))


def drift_findings(pair: Pair, rules: Rules) -> list[Finding]:
    findings = [*_new_symptoms(pair)] if rules.symptoms else []
    if pair.changed:
        findings += [*_critical_words(pair, rules), *_extent(pair, rules)]
    if rules.formatting and _punctuation_or_case_changed(pair.old.text, pair.new.text):
        findings.append(Finding("formatting", "punctuation or case changed", "changed", "no change"))
    return findings + list(timing_findings(pair.old, pair.new, pair.duration, pair.normalizer, rules))


def _new_symptoms(pair: Pair) -> Iterator[Finding]:
    known, seen = (symptoms(side, pair.clip, pair.normalizer, pair.context, pair.old) for side in (pair.old, pair.new))
    for name in seen:
        # A label that flips over the very same words is for `min_language_accuracy` to judge.
        if name not in known and (pair.changed or name != "another language"):
            yield Finding("symptoms", f"a new symptom: {name}", "1 new", "0")


def _critical_words(pair: Pair, rules: Rules) -> Iterator[Finding]:
    for rule, noun, places in (("numbers", "number", number_places), ("negations", "negation", negation_places)):
        if getattr(rules, rule) and (many := sum(_touches(pair, edit, places) for edit in pair.edits)):
            yield Finding(rule, f"a {noun} changed", plural(many, "change"), "0")
    if rules.keywords and (many := sum(_keyword_changed(pair, keyword) for keyword in pair.clip.keywords)):
        yield Finding("keywords", "a keyword changed", plural(many, "change"), "0")


def _touches(pair: Pair, edit: Edit, places: Callable[[Tokens, Lexicon], dict[int, str]]) -> bool:
    def within(tokens: Tokens, span: range) -> dict[int, str]:
        start = max(0, span.start - _AROUND)
        found = places(tokens[start : span.stop + _AROUND], pair.normalizer.lexicon) if span else {}
        return {at: found[at - start] for at in span if at - start in found}

    lost, gained = within(pair.before, edit.old), within(pair.after, edit.new)
    if list(lost.values()) == list(gained.values()):
        return False
    return all(pair.was_right(range(at, at + 1)) for at in lost) if lost else pair.was_right(edit.old)


def _keyword_changed(pair: Pair, keyword: str) -> bool:
    tokens = pair.normalizer.tokens(keyword)
    said, before, after = (
        len(keyword_places(tokens, side, pair.normalizer)) for side in (pair.said, pair.before, pair.after)
    )
    return abs(after - said) > abs(before - said) if said else after != before


def _extent(pair: Pair, rules: Rules) -> Iterator[Finding]:
    if rules.preset == "strict":
        yield Finding("preset", "the words changed (strict)", plural(pair.changed, "token"), "0")
    if (
        rules.short_clip
        and pair.said
        and len(pair.said) <= rules.short_clip
        and pair.errors_after > 0 == pair.errors_before
    ):
        measured = f"{plural(pair.errors_after, 'error')} in {plural(len(pair.said), 'token')}"
        yield Finding("short_clip", "a short clip was right and now is not", measured, f"0 in up to {rules.short_clip}")
    share = pair.changed / max(len(pair.before), len(pair.after))
    if rules.rewritten is not None and share > rules.rewritten and pair.changed >= rules.rewritten_tokens:
        yield Finding("rewritten", "most of it was rewritten", f"{percent(share)} of tokens", percent(rules.rewritten))
    growth = [len(new) - len(old) for old, new in _joined(pair.edits)]
    if rules.dropped_run and -min(growth) >= rules.dropped_run:
        yield Finding(
            "dropped_run", "a run of words is gone", plural(-min(growth), "token"), f"{rules.dropped_run - 1}"
        )
    if rules.added_run and max(growth) >= rules.added_run and pair.errors_after > pair.errors_before:
        yield Finding("added_run", "a run of words was added", plural(max(growth), "token"), f"{rules.added_run - 1}")


def _joined(found: list[Edit]) -> list[Edit]:
    runs = found[:1]
    for old, new in found[1:]:
        if old.start - runs[-1].old.stop <= _COINCIDENCE:
            last = runs.pop()
            old, new = range(last.old.start, old.stop), range(last.new.start, new.stop)
        runs.append(Edit(old, new))
    return runs


def _punctuation_or_case_changed(old: str, new: str) -> bool:
    before, after = _WRITTEN.findall(old), _WRITTEN.findall(new)
    same = matches([piece.lower() for piece in before], [piece.lower() for piece in after])
    odd = [
        piece
        for pieces, kept in ((before, same), (after, set(same.values())))
        for at, piece in enumerate(pieces)
        if at not in kept
    ]
    return any(before[one] != after[other] for one, other in same.items()) or any(map(_PUNCTUATION.fullmatch, odd))
