"""Rules that look at a clip's transcript as a whole."""

from collections import Counter
from collections.abc import Iterator

import regex

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.pair import Pair
from asrsnap.judge.symptoms import ANOTHER_LANGUAGE, Specimen, count_symptoms
from asrsnap.records.tolerance import Rules
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import matches
from asrsnap.wording import percent, plural

_WORD_OR_MARK = regex.compile(r"\p{Han}|[\w--\p{Han}]+(?:['’.,:][\w--\p{Han}]+)*|\S", regex.V1)
_PUNCTUATION = regex.compile(r"[\p{P}--[%&#@]]", regex.V1)


def new_symptoms(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """The transcript shows a symptom more often than the accepted model ever did on this clip."""
    if not rules.symptoms:
        return
    new = _symptoms(pair, pair.new)
    if not pair.tokens.changed:
        # A label that flips over the very same words is for `min_language_accuracy` to judge.
        del new[ANOTHER_LANGUAGE]
    if not new:
        return
    known: Counter[str] = Counter()
    for transcript in (pair.old, *pair.nudged):
        known |= _symptoms(pair, transcript)
    for name, count in (new - known).items():
        yield Finding(Rule.SYMPTOMS, f"a new symptom: {name}", measured=f"{count} new", allowed="0")


def strict(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Under `preset: strict`, any token changed."""
    if rules.is_strict and pair.tokens.changed:
        measured = plural(pair.tokens.changed, "token")
        yield Finding(Rule.PRESET, "the words changed (strict)", measured=measured, allowed="0")


def short_clip(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """A clip of a few words, in which each one counts, was right and now is not."""
    words = pair.words
    length = len(words.old)
    if rules.short_clip is None or length > rules.short_clip or not words.changed:
        return
    if words.reference is None:
        title = "a short clip changed"
    elif words.reference and words.old_errors == 0:
        title = "a short clip was right and now is not"
    else:
        return
    measured = f"{plural(words.changed, 'error')} in {plural(length, 'token')}"
    yield Finding(Rule.SHORT_CLIP, title, measured=measured, allowed=f"0 in up to {rules.short_clip}")


def rewritten(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Most of the tokens changed, and some of those were right."""
    words = pair.words
    fewest = rules.rewritten_tokens or 1
    if rules.rewritten is None or words.changed < fewest:
        return
    share = words.changed / max(len(words.old), len(words.new))
    if share > rules.rewritten and words.right_tokens_lost >= fewest / 2:
        measured = f"{percent(share)} of tokens"
        yield Finding(Rule.REWRITTEN, "most of it was rewritten", measured=measured, allowed=percent(rules.rewritten))


def formatting(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Punctuation or case changed, where the user has asked to know."""
    if not rules.formatting:
        return
    old, new = _WORD_OR_MARK.findall(pair.old.text), _WORD_OR_MARK.findall(pair.new.text)
    matched = matches([piece.lower() for piece in old], [piece.lower() for piece in new])
    case_changed = any(old[old_place] != new[new_place] for old_place, new_place in matched.items())
    marks_changed = _has_other_marks(old, set(matched)) or _has_other_marks(new, set(matched.values()))
    if case_changed or marks_changed:
        yield Finding(Rule.FORMATTING, "punctuation or case changed", measured="changed", allowed="no change")


def _has_other_marks(pieces: list[str], matched: set[int]) -> bool:
    return any(_PUNCTUATION.fullmatch(piece) for place, piece in enumerate(pieces) if place not in matched)


def _symptoms(pair: Pair, transcript: Transcript) -> Counter[str]:
    specimen = Specimen(
        transcript=transcript, clip=pair.clip, normalizer=pair.normalizer, context=pair.context, accepted=pair.old
    )
    return count_symptoms(specimen)
