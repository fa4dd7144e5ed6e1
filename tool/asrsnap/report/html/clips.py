"""The data from which the page's scripts build a card for each clip."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from asrsnap.judge.mistakes import DoubtfulReference, MissedKeyword, Mistake, Mistakes, ScoredClip
from asrsnap.judge.pair import Cause
from asrsnap.judge.results import WHOLE, ClipResult, Kind
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.report import phrases
from asrsnap.report.html.audio import Sounds
from asrsnap.report.html.live import timeline_data
from asrsnap.report.html.quotes import Quote, Quoter, changed_spans
from asrsnap.report.html.slices import CONTEST
from asrsnap.report.html.texts import UNSPACED_IN_JAVASCRIPT, marked, spellings, with_speakers
from asrsnap.report.layout import Room, excerpt
from asrsnap.report.summary import Section, Tone, clip_tone
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.wording import plural

_ROOM = Room(context=30, run=24, whole=1500)
_MOST_REASONS = 2
_TONES = {
    Tone.BAD: "drift",
    Tone.UNKNOWN: "not judged",
    Tone.NEWS: "a gain, or a change to the suite",
    CONTEST: "the models differ much",
}

Subject = Mistake | MissedKeyword | DoubtfulReference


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

    def __init__(self, sections: Sequence[Section], extras: PageExtras) -> None:
        self._sections, self._extras = sections, extras
        listed = [(section, clip) for section in sections for clip in section.model.clips.values()]
        self._listed = sorted(listed, key=lambda item: (item[1].passed, item[1].kind == Kind.SAME, item[1].rank))
        self._places = {(section.title, clip.id): at for at, (section, clip) in enumerate(self._listed)}
        names = dict.fromkeys(name for section in sections for name in section.model.sets if name != WHOLE)
        self._slices = {name: at for at, name in enumerate(names)}
        self._groups: dict[str, dict[str, Any]] = {}

    def group_link(
        self, model: str | None, name: str, *, title: str, clips: Iterable[str], mistake: Subject | None = None
    ) -> str:
        """Makes a group of one section's clips, or of every section's, and gives the address that shows it.

        The name says what the group is and not where it ranks, so that a link means the same in a later report.
        """
        models = [model] if model else [section.title for section in self._sections]
        places = [self._places[one, clip] for clip in clips for one in models if (one, clip) in self._places]
        quotes = {at: self._mistake_quotes(*self._listed[at], mistake) for at in places} if mistake else {}
        key = f"{model}/{name}" if model else name
        self._groups[key] = {"title": title, "clips": places, "quotes": {at: one for at, one in quotes.items() if one}}
        return link(group=key)

    def _mistake_quotes(self, section: Section, clip: ClipResult, mistake: Subject) -> list[Quote]:
        scored = self._extras.scored.get((section.title, clip.id))
        if not scored or not clip.new:
            return []
        quoter = Quoter(scored.attempt.wanted, [clip.new.transcript], scored.normalizer)
        return list(map(quoter.quote, _places_of(mistake, scored)))

    def legend(self) -> dict[str, str]:
        """What the colours at the cards' edges mean, for those that are on this page."""
        tones = {_tone(section, clip) for section, clip in self._listed}
        return {tone: meaning for tone, meaning in _TONES.items() if tone in tones}

    def data(self) -> dict[str, Any]:
        """To be asked for last, once the groups are made."""
        return {
            "models": {
                one.title: {"name": one.model.name, "isContest": one.has_two_models, **one.labels._asdict()}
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

    def _clip(self, section: Section, clip: ClipResult) -> dict[str, Any]:
        """A field that is None is left out, which keeps the page of a large suite small."""
        normalizer = self._normalizer(clip)
        fields = {
            "model": section.title,
            "id": clip.id,
            "slices": [self._slices[name] for name in clip.clip.slices if name in self._slices] or None,
            **_verdict(section, clip),
            **_reasons(clip, normalizer),
            **_texts(clip),
            **_figures(clip),
            "timeline": timeline_data(clip),
        }
        if clip.change and clip.old and clip.new and clip.id in self._extras.sounds.by_clip:
            fields["spans"] = changed_spans(clip.old.transcript, clip.new.transcript, normalizer) or None
        return {key: value for key, value in fields.items() if value is not None}


def _places_of(mistake: Subject, clip: ScoredClip) -> list[Cause]:
    """Where a clip has a mistake, among its reference's tokens."""
    if isinstance(mistake, MissedKeyword):
        places = {at for one in occurrences(clip.normalizer.tokens(mistake.keyword), clip.attempt.wanted) for at in one}
        slips = [slip for slip in clip.slips if not places.isdisjoint(slip.place)]
    else:
        slips = [
            one for one in clip.slips if (one.reference, one.transcript) == (mistake.reference, mistake.transcript)
        ]
    return [Cause(slip.place, slip.reference, slip.transcript) for slip in slips]


def _tone(section: Section, clip: ClipResult) -> str | None:
    tone = clip_tone(clip)
    if tone == Tone.GOOD:
        return None
    return CONTEST if section.has_two_models and tone != Tone.UNKNOWN else tone


def _verdict(section: Section, clip: ClipResult) -> dict[str, Any]:
    accept = None
    if section.pending and phrases.can_accept(clip):
        accept = phrases.accept_clip(section.model.name, clip, section.model.only_whole)
    return {
        "kind": clip.kind,
        "tone": _tone(section, clip),
        "status": _status(section, clip),
        "letThrough": clip.is_let_through or None,
        "known": bool(clip.known_failure) or None,
        "fragile": clip.fragile or None,
        "accept": accept.command if accept else None,
        "whyEverything": accept.why_everything or None if accept else None,
    }


def _status(section: Section, clip: ClipResult) -> str | None:
    """What the clip's chip says, where its kind alone would mislead."""
    if section.has_two_models and clip.change:
        better = section.labels.old if clip.errors_added > 0 else section.labels.new
        return f"{better} is better" if clip.errors_added else "they differ"
    if section.pending and clip.findings:
        return f"fails: {clip.kind}" if phrases.can_accept(clip) else "fails: over a limit"
    return "let through" if clip.is_let_through else None


def _reasons(clip: ClipResult, normalizer: Normalizer) -> dict[str, Any]:
    """The findings that matter most, each with the words that fired it.

    One ruined passage fires many rules, and a few of them say it all. A finding at another place is always shown.
    """
    findings = [*clip.findings, *clip.waived]
    quoter = _quoter(clip, normalizer)
    reasons: list[dict[str, Any]] = []
    quoted: list[Cause] = []
    for rank, finding in enumerate(findings):
        causes = [cause for cause in finding.causes if not any(_covers(one, cause) for one in quoted)]
        if causes or rank < _MOST_REASONS:
            title = ": ".join(filter(None, [finding.title, finding.detail]))
            reasons.append({"title": title, "quotes": list(map(quoter.quote, causes))})
            quoted += causes
    remarks = [_what_else(clip, quoted, len(findings) - len(reasons)), *phrases.clip_remarks(clip), clip.problem]
    has_figures = len(findings) > len(reasons) or any(map(phrases.says_more_than_its_title, findings))
    return {
        "reasons": reasons or None,
        "remarks": list(filter(None, remarks)) or None,
        "figures": list(map(phrases.explain, findings)) if has_figures else None,
    }


def _covers(outer: Cause, inner: Cause) -> bool:
    return outer.place.start <= inner.place.start and inner.place.stop <= outer.place.stop


def _quoter(clip: ClipResult, normalizer: Normalizer) -> Quoter:
    if not clip.change:
        return Quoter(clip.old.tokens if clip.old else (), [], normalizer)
    tokens = [column.old for column in clip.change.columns if column.old]
    return Quoter(tokens, [side.transcript for side in (clip.old, clip.new) if side], normalizer)


def _what_else(clip: ClipResult, quoted: Sequence[Cause], findings: int) -> str:
    changes = len(clip.change.swaps) - len(quoted) if clip.change and quoted else 0
    counts = [
        plural(count, noun) for count, noun in ((changes, "more change"), (findings, "more finding")) if count > 0
    ]
    return f"and {', and '.join(counts)}" if counts else ""


def _written(clip: ClipResult) -> dict[str, str]:
    sides = {name: with_speakers(side.transcript) for name, side in (("old", clip.old), ("new", clip.new)) if side}
    return {"reference": clip.clip.text, **sides} if clip.clip.text else sides


def _texts(clip: ClipResult) -> dict[str, Any]:
    texts: dict[str, Any] = _written(clip)
    if clip.old and clip.new and texts["old"] != texts["new"]:
        texts["old"], texts["new"] = marked(texts["old"], texts["new"])
    if clip.change:
        texts |= {"columns": excerpt(clip.change.columns, _ROOM), "asWritten": clip.script_flip or None}
    return texts


def _figures(clip: ClipResult) -> dict[str, Any]:
    counts = clip.new.counts if clip.new else None
    return {
        "errors": counts.errors if counts else None,
        "tokens": counts.tokens if counts else None,
        "added": clip.errors_added or None,
        "changed": clip.change.tokens if clip.change else None,
    }
