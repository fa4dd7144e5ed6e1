"""Weighing the clips' findings against the run around them.

Any harmless change to a recognizer scatters small edits, and in a large suite a few land on a number or a "not".
Scatter is widespread, and it has no direction. So a finding is let through if many other passages changed harmlessly,
and nothing shows a direction: no set's rule fired, and such findings single out no slice, no kind of word and no side.

A flip that the noise floor has seen needs no company, nor does a finding under no-worse, where words may differ.
A long clip counts as several passages, or an hour would be one clip that always fails.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

from asrsnap.judge.changes import passages_of
from asrsnap.judge.noise_floor import CEILING
from asrsnap.judge.pair import Pair
from asrsnap.judge.results import WHOLE, ClipResult, Finding, SetResult, Waiver, count_passages
from asrsnap.judge.rules.registry import RULES, Scope, findings_of
from asrsnap.judge.statistics import chance_of_count, chance_of_lead
from asrsnap.judge.tolerances import Policy
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.normalizer import normalizer_for

_FEWEST_OTHERS = 6  # passages that changed harmlessly; with fewer, the run is quiet
_FEWEST_OTHER_CLIPS = 3  # will do in a small suite, if they are this share of it:
_BUSY_SHARE = 0.05
_MOST_AMONG_CHANGED = 0.25  # the share of the changed passages that may have a finding which no repair matches
_LEVEL = 0.01
_FEWEST_FOR_A_LEAD = 5  # passages; fewer may always be chance
_LEAST_LEAD = 2  # times as often made as repaired; in a very large suite, even a harmless change leans a little
_HARDER_WORDS = 3  # numbers and negations may change this many times as often as other words
_LONGEST_BY_CHANCE = 50  # right tokens in a row that noise may take away, about one sentence or two
_SURELY_UNDER_THE_CEILING = 10  # tokens

Passages = set[tuple[str, int]]  # each is a clip's id, and a passage's number in it


def let_through(sets: Mapping[str, SetResult], *, style: NormalizerOptions, policy: Policy) -> dict[str, ClipResult]:
    """By id, the clips whose findings the run excuses, as they then stand."""
    run = _Run(sets[WHOLE], style, policy)
    candidates = [clip for clip in run.failing if all(finding.excusable for finding in clip.drift)]
    if not candidates:
        return {}
    a_set_drifted = any(not finding.limit for one in sets.values() for finding in one.findings)
    waivers = {}
    for clip in candidates:
        if policy.for_clip(clip.id, clip.clip.slices).is_no_worse:
            waivers[clip.id] = Waiver.NO_WORSE
        elif not a_set_drifted and _is_small(clip) and run.is_scattered:
            waivers[clip.id] = Waiver.SCATTER
    for fault in run.faults() if waivers else ():
        waivers.pop(fault, None)
    changed = sets[WHOLE].changed
    if changed.count <= max(CEILING * changed.of, _SURELY_UNDER_THE_CEILING):
        waivers |= {clip.id: Waiver.NOISE_FLOOR for clip in candidates if clip.is_seen_by_the_floor}
    return {clip.id: clip.with_drift_waived(waivers[clip.id]) for clip in candidates if clip.id in waivers}


def _is_small(clip: ClipResult) -> bool:
    return all(len(cause.place) <= _LONGEST_BY_CHANCE for finding in clip.drift for cause in finding.causes)


class _Run:
    """The passages that changed, those in which each rule fired, and those in which it fires the other way."""

    def __init__(self, whole: SetResult, style: NormalizerOptions, policy: Policy) -> None:
        self._whole, self._style, self._policy = whole, style, policy
        self._clips = [clip for clip in whole.members if clip.is_paired]
        self.failing = [clip for clip in self._clips if clip.drifted]

    @cached_property
    def is_scattered(self) -> bool:
        """Whether enough else changed for the findings to be a part of it.

        A repair makes up for a finding: where the clips are all short, or all numbers, every edit is one or the other.
        """
        changed = {(clip.id, at) for clip in self._clips if clip.change for at in clip.change.changed_passages}
        made = _union(self._made.values())
        other_clips = {clip for clip, _ in changed} - {clip for clip, _ in made}
        is_busy = len(other_clips) >= max(_FEWEST_OTHER_CLIPS, _BUSY_SHARE * len(self._clips))
        if len(changed - made) < _FEWEST_OTHERS and not is_busy:
            return False
        most = _MOST_AMONG_CHANGED * len(changed | made)
        return len(made) <= most or len(made) - len(self._true_repairs - made) <= most

    def faults(self) -> set[str]:
        """The clips whose findings show a direction."""
        passages: Passages = set()
        for rule, made in self._made.items():
            if len(made) >= _FEWEST_FOR_A_LEAD and self._singles_out_its_words(rule, made):
                passages |= made
        slices: dict[str, list[ClipResult]] = {name: [] for clip in self.failing for name in clip.clip.slices}
        for clip in self._clips:
            for name in slices.keys() & clip.clip.slices:
                slices[name].append(clip)
        passages |= self._faults_in(self._clips, level=_LEVEL)
        for name, members in slices.items():
            passages |= self._faults_in(members, level=_LEVEL / len(slices), is_language=name.startswith("language="))
        return {clip for clip, _ in passages}

    def _faults_in(self, members: list[ClipResult], *, level: float, is_language: bool = False) -> Passages:
        """The findings of a set that go one way, or that are in most of it. A language counts however small it is."""
        ids = {clip.id for clip in members}
        size = count_passages(members)
        faults: Passages = set()
        for rule, everywhere in self._made.items():
            made = {passage for passage in everywhere if passage[0] in ids}
            could_be_most = 2 * len(made) > size and (size > 1 or (is_language and rule == "symptoms"))
            if len(made) < _FEWEST_FOR_A_LEAD and not could_be_most:
                continue
            repairs = {passage for passage in self._repaired.get(rule, ()) if passage[0] in ids}
            leads = len(made) >= _LEAST_LEAD * len(repairs)
            goes_one_way = leads and chance_of_lead(made=len(made), repaired=len(repairs)) <= level
            if goes_one_way or (could_be_most and 2 * (len(made) - len(repairs & self._true_repairs)) > size):
                faults |= made
        return faults

    def _singles_out_its_words(self, rule: str, made: Passages) -> bool:
        """Whether numbers, say, changed far more often than words do. This tells even with no references."""
        find = RULES[rule].words if rule in RULES else None
        if not find:
            return False
        texts = [(clip.old.tokens, clip.clip.language) for clip in self._clips if clip.old]
        words = sum(len(find(tokens, normalizer_for(self._style, language).lexicon)) for tokens, language in texts)
        by_chance = max(1, _HARDER_WORDS * words * (self._whole.changed.rate or 0))
        unmatched = len(made) - len(self._repaired.get(rule, set()) & self._true_repairs)
        return unmatched >= _LEAST_LEAD * by_chance and chance_of_count(unmatched, expected=by_chance) <= _LEVEL

    @cached_property
    def _made(self) -> dict[str, Passages]:
        return _passages_by_rule((clip, clip.drift, clip.old.length) for clip in self.failing if clip.old)

    @cached_property
    def _repaired(self) -> dict[str, Passages]:
        changed = [clip for clip in self._clips if clip.change or clip.drifted]
        return _passages_by_rule((clip, self._backwards(clip), clip.new.length) for clip in changed if clip.new)

    @cached_property
    def _true_repairs(self) -> Passages:
        """With no reference, a rule fires both ways on the same edit, and that is no repair."""
        referenced = {clip.id for clip in self._clips if clip.clip.text}
        return {passage for passage in _union(self._repaired.values()) if passage[0] in referenced}

    def _backwards(self, clip: ClipResult) -> list[Finding]:
        """What the rules would find if the old transcript had followed the new."""
        assert clip.old and clip.new
        normalizer = normalizer_for(self._style, clip.clip.language)
        pair = Pair(clip=clip.clip, old=clip.new.transcript, new=clip.old.transcript, normalizer=normalizer)
        findings = findings_of(Scope.CLIP, pair, self._policy.for_clip(clip.id, clip.clip.slices))
        return [finding for finding in findings if finding.excusable]


def _passages_by_rule(judged: Iterable[tuple[ClipResult, list[Finding], int]]) -> dict[str, Passages]:
    """From each clip, its findings, and the number of tokens in the text that they point into."""
    by_rule: dict[str, Passages] = {}
    for clip, findings, tokens in judged:
        for finding in findings:
            numbers = passages_of((cause.place for cause in finding.causes), tokens=tokens) or {0}
            by_rule.setdefault(finding.rule, set()).update((clip.id, number) for number in numbers)
    return by_rule


def _union(sets: Iterable[Passages]) -> Passages:
    return set().union(*sets)
