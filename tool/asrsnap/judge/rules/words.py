"""Rules for the words of one clip: the changes that a person would never let through. Lengths are in tokens.

Each fires only where the old transcript was right, so a hallucination that goes away is not a loss.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from rapidfuzz.distance import Levenshtein

from asrsnap.judge.pair import Alignment, Pair, growth, size_of
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import Count, Fraction, WordFinder, clip_rule
from asrsnap.judge.symptoms import ANOTHER_LANGUAGE, NEVER_BY_CHANCE, SymptomInput, find_symptoms
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import Edit
from asrsnap.scoring.critical import (
    address_places,
    code_places,
    day_places,
    detail_places,
    negation_places,
    number_places,
)
from asrsnap.scoring.tokens import UNSPACED_SCRIPTS, Tokens, compiled
from asrsnap.wording import percent, plural

Preset = Literal["default", "strict", "no-worse"]

_AROUND = 12  # tokens on each side of an edit that can be part of its number
_LONGEST_DOUBLED = 30  # tokens
# The share of its letters that must differ for a run to be other words, and not the same sounds misheard.
# With no reference to show that the old words were right, it must be surer.
_UNLIKE = 0.5
_UNLIKE_WITH_NO_REFERENCE = 0.7
_MISSPELLED = 0.2  # the share of letters that may differ in what is still the same passage
_SPACED_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}'’--{UNSPACED_SCRIPTS}]+"


@clip_rule("a new symptom", beyond_words=True)
def symptoms(pair: Pair) -> Iterator[Finding]:
    """The transcript shows a symptom more often than its snapshot does."""
    new = _symptoms_of(pair, pair.new)
    if not pair.tokens.changed:
        # A label that flips over the very same words is for `min_language_accuracy` to judge.
        new.pop(ANOTHER_LANGUAGE, None)
    old = _symptoms_of(pair, pair.old) if new else {}
    for name, marks in new.items():
        count = len(marks) - len(old.get(name, ()))
        if count > 0:
            new_marks = [mark for mark in Counter(marks) - Counter(old.get(name, ())) if mark]
            largest_runs = sorted(pair.words.runs, key=size_of)[-count:]
            yield Finding(
                f"a new symptom: {name}",
                measured=f"{count} new",
                allowed="0",
                causes=tuple(map(pair.cause_of_mark, new_marks)) or pair.causes(largest_runs),
                excusable=name not in NEVER_BY_CHANCE,
            )


def _symptoms_of(pair: Pair, transcript: Transcript) -> dict[str, list[str]]:
    return find_symptoms(
        SymptomInput(
            transcript=transcript, clip=pair.clip, normalizer=pair.normalizer, context=pair.context, accepted=pair.old
        )
    )


@clip_rule("a number changed", excusable=True, words=number_places)
def numbers(pair: Pair) -> Iterator[Finding]:
    """A number, or its sign, currency or unit, was right and has changed. "First rate" as "firstrate" has not."""
    edits = [edit for edit in pair.words.edits if not pair.words.only_moves_spaces(edit)]
    yield from _spoiled(pair, edits, number_places)


@clip_rule("a negation changed", excusable=True, words=negation_places)
def negations(pair: Pair) -> Iterator[Finding]:
    """A negation was right and is gone, or came where there was none.

    Two words that are joined can make a third, as "not able" does. More are only written without their spaces.
    """
    edits = [edit for edit in pair.words.edits if size_of(edit) <= 2 or not pair.words.only_moves_spaces(edit)]
    yield from _spoiled(pair, edits, negation_places)


@clip_rule("an address, a code or a date changed", excusable=True, words=detail_places)
def details(pair: Pair) -> Iterator[Finding]:
    """A part of an e-mail or web address or of a code, a month or a weekday was right and has changed."""
    edits = [edit for edit in pair.words.edits if not pair.words.only_moves_spaces(edit)]
    yield from _spoiled(pair, edits, address_places, title="an e-mail or web address changed")
    yield from _spoiled(pair, edits, code_places, title="a code changed")
    yield from _spoiled(pair, edits, day_places, title="a month or a weekday changed")


def _spoiled(pair: Pair, edits: Iterable[Edit], find: WordFinder, title: str = "") -> Iterator[Finding]:
    spoiling = [edit for edit in edits if _spoils(pair, edit, find)]
    if spoiling:
        yield Finding(title, measured=plural(len(spoiling), "change"), allowed="0", causes=pair.causes(spoiling))


def _spoils(pair: Pair, edit: Edit, find: WordFinder) -> bool:
    """Whether an edit takes away such a word that was right, or puts one in that was not said.

    An error that the same edit repairs makes up for neither. But a stretch that was wrong may be wrong in a new way.
    """
    words = pair.words
    removed = _found_within(pair, words.old, edit.old, find)
    added = _found_within(pair, words.new, edit.new, find)
    if list(removed.values()) == list(added.values()):
        return False
    were_right = {place: word for place, word in removed.items() if words.was_right(place)}
    if Counter(were_right.values()) - Counter(added.values()):
        return words.errors_added(edit) >= 0 or any(map(words.is_lost, were_right))
    if removed:
        return were_right == removed and words.errors_added(edit) >= 0
    if all(map(words.is_right, added)):
        return False
    if all(map(words.was_right, edit.old)) or growth(edit) >= len(added):
        return words.errors_added(edit) > 0 or _is_repaired_around(words, edit, added)
    return _is_repaired_around(words, edit, added)


def _is_repaired_around(words: Alignment, edit: Edit, added: Iterable[int]) -> bool:
    """Whether the edit gives what was said, and these words on top."""
    others = set(edit.new).difference(added)
    return bool(others) and all(map(words.is_right, others)) and all(map(words.is_extra, added))


def _found_within(pair: Pair, tokens: Tokens, span: range, find: WordFinder) -> dict[int, str]:
    if not span:
        return {}
    start = max(0, span.start - _AROUND)
    found = find(tokens[start : span.stop + _AROUND], pair.normalizer.lexicon)
    return {place: found[place - start] for place in span if place - start in found}


@clip_rule("the words changed (strict)", always=True)
def preset(pair: Pair, *, preset: Preset = "default") -> Iterator[Finding]:
    """Under `preset: strict`, any token changed."""
    if preset == "strict" and pair.tokens.changed:
        yield Finding(measured=plural(pair.tokens.changed, "token"), allowed="0", causes=pair.causes(pair.words.edits))


@clip_rule("a short clip was right and now is not", excusable=True)
def short_clip(pair: Pair, longest: Count = 8) -> Iterator[Finding]:
    """In a clip of a few words each one counts. "Forever" as "for ever" is still the same word."""
    words = pair.words
    length = len(words.old)
    if length > longest or not words.changed:
        return
    if words.changed <= 2 and all(map(words.only_moves_spaces, words.edits)):
        return
    if words.reference is None or (words.reference and words.old_errors == 0):
        yield Finding(
            "a short clip changed" if words.reference is None else "",
            measured=f"{plural(words.changed, 'error')} in {plural(length, 'token')}",
            allowed=f"0 in up to {longest}",
            causes=pair.causes(words.edits),
        )


@clip_rule("most of it was rewritten", excusable=True)
def rewritten(pair: Pair, most: Fraction = 0.5, *, rewritten_tokens: Count | None = 4) -> Iterator[Finding]:
    """Most of the tokens changed, and some of those were right."""
    words = pair.words
    fewest = rewritten_tokens or 1
    if words.changed < fewest:
        return
    share = words.changed / max(len(words.old), len(words.new))
    if share > most and words.right_tokens_lost >= fewest / 2:
        yield Finding(measured=f"{percent(share)} of tokens", allowed=percent(most), causes=pair.causes(words.runs))


@clip_rule("a run of words is gone", excusable=True)
def dropped_run(pair: Pair, fewest: Count = 6) -> Iterator[Finding]:
    sizes = {run: -growth(run) for run in pair.words.runs if _loses(pair.words, run, fewest)}
    yield from _longest(pair, sizes, fewest)


@clip_rule("a run of words was added", excusable=True)
def added_run(pair: Pair, fewest: Count = 6) -> Iterator[Finding]:
    sizes = {run: growth(run) for run in pair.words.runs if _gains(pair.words, run, fewest)}
    yield from _longest(pair, sizes, fewest)


@clip_rule("a passage was replaced or translated", excusable=True)
def replaced_run(pair: Pair, fewest: Count = 5) -> Iterator[Finding]:
    """Words that were right have given way to others that do not sound like them."""
    sizes = {run: len(run.old) for run in pair.words.runs if _is_replaced(pair.words, run, fewest)}
    yield from _longest(pair, sizes, fewest)


@clip_rule("words were cut from an end", excusable=True)
def cut_end(pair: Pair, fewest: Count = 3) -> Iterator[Finding]:
    for end, edit in _edits_at_the_ends(pair.words).items():
        if _loses(pair.words, edit, fewest) and _is_mostly_one_sided(pair.words, edit):
            yield from _longest(pair, {edit: -growth(edit)}, fewest, title=f"words were cut from the {end}")


@clip_rule("a phrase was added at an end", excusable=True)
def added_end(pair: Pair, fewest: Count = 2) -> Iterator[Finding]:
    """A phrase that was not said, such as "thanks for watching", now comes first or last."""
    for end, edit in _edits_at_the_ends(pair.words).items():
        if _gains(pair.words, edit, fewest) and _is_mostly_one_sided(pair.words, edit):
            yield from _longest(pair, {edit: growth(edit)}, fewest, title=f"a phrase was added at the {end}")


@clip_rule("words were doubled", excusable=True)
def doubled(pair: Pair, fewest: Count = 2) -> Iterator[Finding]:
    """Words come twice in a row, as they do where two chunks of audio overlap."""
    grown = {run: _longest_doubling(pair.words, run) for run in pair.words.runs if _gains(pair.words, run, fewest)}
    yield from _longest(pair, {run: size for run, size in grown.items() if size >= fewest}, fewest)


@clip_rule("spaces were lost or added", excusable=True, beyond_words=True)
def spaces(pair: Pair, fewest: Count = 5) -> Iterator[Finding]:
    """A passage has the same letters, but its words ran together or fell to pieces.

    It reads the text as written, since in many languages the normalizer lets any two words be joined.
    """
    old, new = (tuple(compiled(_SPACED_WORD).findall(side.text.lower())) for side in (pair.old, pair.new))
    if abs(len(new) - len(old)) < min(fewest, len(old) - 1):
        return
    said = len(compiled(_SPACED_WORD).findall(pair.clip.text)) if pair.clip.text else len(old)
    if abs(len(new) - said) <= abs(len(old) - said):
        return
    written = Alignment(None, old, new)
    for run in written.runs:
        is_all_one_word = len(new) == 1 and len(old) >= fewest - 1
        if (abs(growth(run)) >= fewest or is_all_one_word) and _only_spacing_differs(pair, written, run):
            before, after = " ".join(written.removed(run)), " ".join(written.added(run))
            yield Finding(
                "spaces were lost" if growth(run) < 0 else "words are in pieces",
                measured=plural(abs(growth(run)), "space"),
                allowed=str(fewest - 1),
                causes=(pair.cause_of_mark(after)._replace(old=before),),
            )
            return


def _only_spacing_differs(pair: Pair, written: Alignment, run: Edit) -> bool:
    """A word that is spelled out, or a number, may be written apart or together."""
    fewer, more = sorted([written.removed(run), written.added(run)], key=len)
    if Levenshtein.normalized_distance("".join(fewer), "".join(more)) > _MISSPELLED:
        return False
    is_spelled_out = len(fewer) <= 2 and max(map(len, more)) == 1
    return not is_spelled_out and 2 * len(number_places(more, pair.normalizer.lexicon)) < len(more)


def _longest(pair: Pair, sizes: dict[Edit, int], fewest: int, title: str = "") -> Iterator[Finding]:
    """One finding for all of these runs, which gives the size of the longest."""
    if sizes:
        measured = plural(max(sizes.values()), "token")
        yield Finding(title, measured=measured, allowed=str(fewest - 1), causes=pair.causes(sizes))


def _loses(words: Alignment, edit: Edit, tokens: int) -> bool:
    return -growth(edit) >= tokens and not words.only_moves_spaces(edit) and words.errors_added(edit) > tokens // 2


def _gains(words: Alignment, edit: Edit, tokens: int) -> bool:
    return growth(edit) >= tokens and words.errors_added(edit) > tokens // 2


def _is_replaced(words: Alignment, run: Edit, tokens: int) -> bool:
    if len(run.old) < tokens or len(run.new) < (tokens + 1) // 2:
        return False
    if sum(map(words.was_right, run.old)) < tokens or words.errors_added(run) < tokens:
        return False
    unlike = Levenshtein.normalized_distance("".join(words.removed(run)), "".join(words.added(run)))
    return unlike > (_UNLIKE_WITH_NO_REFERENCE if words.reference is None else _UNLIKE)


def _edits_at_the_ends(words: Alignment) -> dict[str, Edit]:
    """By "start" and "end". A clip that is changed from one end to the other is for other rules."""
    ends = {}
    for edit in words.edits[:1] + words.edits[-1:]:
        if words.at_the_start(edit) != words.at_the_end(edit):
            ends["start" if words.at_the_start(edit) else "end"] = edit
    return ends


def _is_mostly_one_sided(words: Alignment, edit: Edit) -> bool:
    """Whether the edit removes or adds sound, and does not merely split or join words."""
    removed, added = len("".join(words.removed(edit))), len("".join(words.added(edit)))
    return 2 * min(removed, added) < max(removed, added)


def _longest_doubling(words: Alignment, run: Edit) -> int:
    """The length of the longest phrase that comes twice running, with one of the two inside the run."""
    new = words.new
    for size in range(min(growth(run), _LONGEST_DOUBLED), 0, -1):
        for start in range(max(0, run.new.start - size), run.new.stop - size + 1):
            if new[start : start + size] == new[start + size : start + 2 * size]:
                return size
    return 0
