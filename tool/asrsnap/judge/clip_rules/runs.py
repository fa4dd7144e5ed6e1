"""Rules for a run of words that was lost, added, replaced or doubled.

Each fires only if the run adds errors, so a hallucination that goes away is not a loss.
"""

from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from asrsnap.judge.alignment import Alignment, growth
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.pair import Pair
from asrsnap.records.tolerance import Rules
from asrsnap.scoring.align import Edit
from asrsnap.wording import plural

# The share of its letters that must differ for a run to be other words, and not the same sounds misheard.
# With no reference to show that the old words were right, it must be surer.
_UNLIKE = 0.5
_UNLIKE_WITH_NO_REFERENCE = 0.7
_LONGEST_DOUBLED = 30  # tokens


def dropped_run(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Many words in a row are gone."""
    if rules.dropped_run is None:
        return
    sizes = [-growth(run) for run in pair.words.runs if _loses(pair.words, run, rules.dropped_run)]
    if sizes:
        yield _finding(Rule.DROPPED_RUN, "a run of words is gone", size=max(sizes), setting=rules.dropped_run)


def added_run(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Many words in a row were added."""
    if rules.added_run is None:
        return
    sizes = [growth(run) for run in pair.words.runs if _gains(pair.words, run, rules.added_run)]
    if sizes:
        yield _finding(Rule.ADDED_RUN, "a run of words was added", size=max(sizes), setting=rules.added_run)


def replaced_run(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """A passage that was right has given way to other words, or to a translation."""
    if rules.replaced_run is None:
        return
    sizes = [len(run.old) for run in pair.words.runs if _is_replaced(pair.words, run, rules.replaced_run)]
    if sizes:
        title = "a passage was replaced or translated"
        yield _finding(Rule.REPLACED_RUN, title, size=max(sizes), setting=rules.replaced_run)


def cut_end(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """The first or the last few words are gone."""
    if rules.cut_end is None:
        return
    for end, edit in _edits_at_the_ends(pair.words).items():
        if _loses(pair.words, edit, rules.cut_end) and _is_mostly_one_sided(pair.words, edit):
            yield _finding(Rule.CUT_END, f"words were cut from the {end}", size=-growth(edit), setting=rules.cut_end)


def added_end(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """A phrase that was not said, such as "thanks for watching", now comes first or last."""
    if rules.added_end is None:
        return
    for end, edit in _edits_at_the_ends(pair.words).items():
        if _gains(pair.words, edit, rules.added_end) and _is_mostly_one_sided(pair.words, edit):
            title = f"a phrase was added at the {end}"
            yield _finding(Rule.ADDED_END, title, size=growth(edit), setting=rules.added_end)


def doubled(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Words come twice in a row, as they do where two chunks of audio overlap."""
    if rules.doubled is None:
        return
    grown = [run for run in pair.words.runs if _gains(pair.words, run, rules.doubled)]
    size = max((_longest_doubling(pair.words, run) for run in grown), default=0)
    if size >= rules.doubled:
        yield _finding(Rule.DOUBLED, "words were doubled", size=size, setting=rules.doubled)


def _finding(rule: Rule, title: str, *, size: int, setting: int) -> Finding:
    return Finding(rule, title, measured=plural(size, "token"), allowed=str(setting - 1))


def _loses(words: Alignment, edit: Edit, tokens: int) -> bool:
    return -growth(edit) >= tokens and words.errors_added(edit) > tokens // 2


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
