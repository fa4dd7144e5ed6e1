"""What fails a clip on its own: the changes that a person would never let through.

A rule is a function in the list below. Its settings are in `records.tolerance.ClipSettings`, and its name in `Rule`.
"""

from collections.abc import Callable, Iterator

from asrsnap.judge.clip_rules import critical_words, live, runs, whole_clip, word_times
from asrsnap.judge.findings import Finding
from asrsnap.judge.pair import Pair
from asrsnap.records.tolerance import Rules

ClipRule = Callable[[Pair, Rules], Iterator[Finding]]

# In the order in which a report gives their findings.
CLIP_RULES: list[ClipRule] = [
    whole_clip.new_symptoms,
    critical_words.numbers,
    critical_words.negations,
    critical_words.keywords,
    whole_clip.strict,
    whole_clip.short_clip,
    whole_clip.rewritten,
    runs.dropped_run,
    runs.added_run,
    runs.replaced_run,
    runs.cut_end,
    runs.added_end,
    runs.doubled,
    whole_clip.formatting,
    word_times.timestamps,
    word_times.shift,
    word_times.mistimed,
    live.live_timings,
    live.stall,
    live.falls_behind,
]


def clip_findings(pair: Pair, rules: Rules) -> list[Finding]:
    return [finding for rule in CLIP_RULES for finding in rule(pair, rules)]
