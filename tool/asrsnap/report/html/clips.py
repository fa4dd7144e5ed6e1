"""The data from which the page's scripts build a card for each clip."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from asrsnap.judge.mistakes import DoubtfulReference, MissedKeyword, Mistake, Mistakes, ScoredClip
from asrsnap.judge.pair import Cause
from asrsnap.judge.results import WHOLE, ClipResult, Finding, Kind
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.report import phrases
from asrsnap.report.html.audio import Sounds
from asrsnap.report.html.live import timeline_data
from asrsnap.report.html.quotes import Quote, Quoter, changed_spans, changes_of, clip_quoter, count_other_changes
from asrsnap.report.html.slices import CONTEST
from asrsnap.report.html.texts import UNSPACED_IN_JAVASCRIPT, marked, spellings, with_speakers
from asrsnap.report.layout import ABOUT_THE_WRITING, Room, excerpts
from asrsnap.report.summary import ReportSection, Tone, clip_tone
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.wording import plural

_ROOM = Room(context=30, run=24, whole=1500)
_NOT_ABOUT_WORDS = (*ABOUT_THE_WRITING, "speakers", "speaker_drift")  # rules whose clips are shown as written
_TONES = {
    Tone.BAD: "drift",
    Tone.UNKNOWN: "not judged",
    Tone.NEWS: "a gain, or a change to the suite",
    CONTEST: "the models differ much",
}

Wrong = Mistake | MissedKeyword | DoubtfulReference
Subject = Wrong | Finding | phrases.Swap  # what the clips of a group have in common


@dataclass(frozen=True)
class PageExtras:
    sounds: Sounds
    mistakes: Mistakes
    style: NormalizerOptions  # by which texts are normalized for the search
    scored: Mapping[tuple[str, str], ScoredClip] = field(default_factory=dict)  # by model and id


def link(**view: str) -> str:
    """The address of a view of the clips. scripts/address.js lists the keys."""
    return "#" + urlencode(view, safe="/")


class PageClips:
    """Every section's clips in one list, worst first, and the groups of them that the page links to."""

    def __init__(self, sections: Sequence[ReportSection], extras: PageExtras) -> None:
        self._sections, self._extras = sections, extras
        listed = [(section, clip) for section in sections for clip in section.model.clips.values()]
        self._listed = sorted(listed, key=lambda item: (item[1].passed, item[1].kind == Kind.SAME, item[1].rank))
        self._places = {(section.title, clip.id): at for at, (section, clip) in enumerate(self._listed)}
        names = dict.fromkeys(name for section in sections for name in section.model.sets if name != WHOLE)
        self._slices = {name: at for at, name in enumerate(names)}
        self._groups: dict[str, dict[str, Any]] = {}

    def group_link(self, model: str | None, name: str, *, title: str, clips: Iterable[str], subject: Subject) -> str:
        """Makes a group of one section's clips, or of every section's, and gives the address that shows it.

        The name says what the group is and not where it ranks, so that a link means the same in a later report.
        """
        models = [model] if model else [section.title for section in self._sections]
        places = [self._places[one, clip] for clip in clips for one in models if (one, clip) in self._places]
        key = f"{model}/{name}" if model else name
        self._groups[key] = {
            "title": title,
            "clips": places,
            "quotes": {at: quotes for at in places if (quotes := self._quotes(*self._listed[at], subject))},
            "quoting": "the reference, and what was written for it" if isinstance(subject, Wrong) else "this change",
            "asWritten": isinstance(subject, Finding) and subject.rule in _NOT_ABOUT_WORDS,
        }
        return link(group=key)

    def _quotes(self, section: ReportSection, clip: ClipResult, subject: Subject) -> list[Quote]:
        """Where a clip has what its group is about."""
        if isinstance(subject, Wrong):
            scored = self._extras.scored.get((section.title, clip.id))
            if not scored:
                return []
            quoter = Quoter(scored.attempt.wanted, [scored.side.transcript], scored.normalizer)
            return list(map(quoter.quote, _places_of(subject, scored)))
        swaps = {(one.old, one.new) for one in (subject.causes if isinstance(subject, Finding) else [subject])}
        changes = [one for one in changes_of(clip) if _is_among(one, swaps)] if swaps else []
        return list(map(clip_quoter(clip, self._normalizer(clip)).quote, changes)) if changes else []

    def legend(self) -> dict[str, str]:
        """What the colours at the cards' edges mean, for those that are on this page."""
        tones = {_tone(section, clip) for section, clip in self._listed}
        return {tone: meaning for tone, meaning in _TONES.items() if tone in tones}

    def data(self) -> dict[str, Any]:
        """To be asked for last, once the groups are made."""
        return {
            "models": {
                one.title: {"name": one.model.name, "isContest": one.is_choice, **one.labels._asdict()}
                for one in self._sections
            },
            "slices": list(self._slices),
            "groups": self._groups,
            "clips": [self._clip(section, clip) for section, clip in self._listed],
            "sounds": {clip: vars(sound) for clip, sound in self._extras.sounds.by_clip.items()},
            "unspaced": UNSPACED_IN_JAVASCRIPT,
            "spellings": spellings(
                (text, self._normalizer(clip)) for _, clip in self._listed for text in _written(clip).values()
            ),
        }

    def _normalizer(self, clip: ClipResult) -> Normalizer:
        return normalizer_for(self._extras.style, clip.clip.language)

    def _clip(self, section: ReportSection, clip: ClipResult) -> dict[str, Any]:
        """A field that is None, False or [] is left out, which keeps the page of a large suite small."""
        normalizer = self._normalizer(clip)
        fields = {
            "model": section.title,
            "id": clip.id,
            "slices": [self._slices[name] for name in clip.clip.slices if name in self._slices],
            **_verdict(section, clip),
            **_reasons(clip, normalizer),
            **_texts(clip),
            **_figures(clip),
            "timeline": timeline_data(clip),
        }
        if clip.id in self._extras.sounds.by_clip:
            fields["spans"] = changed_spans(clip, normalizer)
        return {key: value for key, value in fields.items() if value is not None and value is not False and value != []}


def _places_of(mistake: Wrong, clip: ScoredClip) -> list[Cause]:
    """Where a clip has a mistake, among its reference's tokens."""
    if isinstance(mistake, MissedKeyword):
        places = {at for one in occurrences(clip.normalizer.tokens(mistake.keyword), clip.attempt.wanted) for at in one}
        slips = [slip for slip in clip.slips if not places.isdisjoint(slip.place)]
    else:
        slips = [
            one for one in clip.slips if (one.reference, one.transcript) == (mistake.reference, mistake.transcript)
        ]
    return [Cause(slip.place, slip.reference, slip.transcript) for slip in slips]


def _is_among(change: Cause, swaps: set[tuple[str, str]]) -> bool:
    """A word that is swapped again and again may be a part of a longer change."""
    old_words, new_words = ({text, "", *text.split()} for text in (change.old, change.new))
    return any(old in old_words and new in new_words for old, new in swaps)


def _tone(section: ReportSection, clip: ClipResult) -> str | None:
    tone = clip_tone(clip)
    if tone == Tone.GOOD:
        return None
    return CONTEST if section.is_choice and tone != Tone.UNKNOWN else tone


def _verdict(section: ReportSection, clip: ClipResult) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "kind": clip.kind,
        "tone": _tone(section, clip),
        "status": _status(section, clip),
        "letThrough": clip.is_let_through,
        "known": bool(clip.known_failure),
        "fragile": clip.fragile,
    }
    if section.pending and clip.needs_accepting:
        fields["accept"] = phrases.acceptance(section.model.name, clip, section.model.only_whole)
    return fields


def _status(section: ReportSection, clip: ClipResult) -> str | None:
    """What the clip's chip says, where its kind alone would mislead."""
    if section.is_choice and clip.change:
        better = section.labels.old if clip.errors_added > 0 else section.labels.new
        return f"{better} is better" if clip.errors_added else "they differ"
    if section.pending and clip.findings:
        return f"fails: {clip.kind}" if clip.needs_accepting else "fails: over a limit"
    return "let through" if clip.is_let_through else None


def _reasons(clip: ClipResult, normalizer: Normalizer) -> dict[str, Any]:
    """The findings that matter, each with the words that fired it. The detail view has them all."""
    reasons, quoted = [], set[Cause]()
    for finding in phrases.main_findings(clip) + phrases.tolerated_handovers(clip):
        # Normalized words around a mark or a capital would look as if they had lost theirs too.
        quoter = Quoter((), [], normalizer) if finding.rule in ABOUT_THE_WRITING else clip_quoter(clip, normalizer)
        title = phrases.explain(finding) if phrases.says_more_than_its_title(finding) else finding.title
        reasons.append({"title": title, "quotes": [quoter.quote(one) for one in finding.causes if one not in quoted]})
        quoted.update(finding.causes)
    others = count_other_changes(clip, quoted) if quoted else 0
    remarks = [f"and {plural(others, 'more change')}" if others else "", *phrases.clip_remarks(clip), clip.problem]
    return {"reasons": reasons, "remarks": list(filter(None, remarks)), "figures": phrases.figures(clip)}


def _written(clip: ClipResult) -> dict[str, str]:
    sides = {name: with_speakers(side.transcript) for name, side in (("old", clip.old), ("new", clip.new)) if side}
    return {"reference": clip.clip.text, **sides} if clip.clip.text else sides


def _texts(clip: ClipResult) -> dict[str, Any]:
    texts: dict[str, Any] = _written(clip)
    if clip.old and clip.new and texts["old"] != texts["new"]:
        texts["old"], texts["new"] = marked(texts["old"], texts["new"])
    if clip.change:
        words = excerpts(clip, _ROOM, every_change=True)[0]
        rules = {finding.rule for finding in (*clip.findings, *clip.waived)}
        texts["columns"] = words.columns
        texts["cut"] = phrases.more_changes(words.hidden) if words.hidden else None
        texts["asWritten"] = clip.script_flip or not rules.isdisjoint(_NOT_ABOUT_WORDS)
    return texts


def _figures(clip: ClipResult) -> dict[str, Any]:
    counts = clip.new.counts if clip.new else None
    return {
        "errors": counts.errors if counts else None,
        "tokens": counts.tokens if counts else None,
        "added": clip.errors_added or None if clip.is_paired else None,
        "changed": clip.change.tokens if clip.change else None,
    }
