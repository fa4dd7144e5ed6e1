"""The clips of the HTML report, as the data from which its scripts build the cards."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

from asrsnap.judge.results import WHOLE, ClipResult, Kind
from asrsnap.records.page import PageExtras
from asrsnap.report import phrases
from asrsnap.report.changed_spans import changed_spans
from asrsnap.report.excerpts import Room, excerpt
from asrsnap.report.page_timelines import timeline_data
from asrsnap.report.sections import Section
from asrsnap.report.tones import Tone, clip_tone
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import join

_ROOM = Room(context=30, run=24, whole=1500)
_NOT_A_LETTER = re.compile(r"[^\w ]")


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

    def group_link(self, model: str | None, name: str, *, title: str, clips: Iterable[str]) -> str:
        """Makes a group of one section's clips, or of every section's, and gives the address that shows it."""
        models = [model] if model else [section.title for section in self._sections]
        places = [self._places[one, clip] for clip in clips for one in models if (one, clip) in self._places]
        key = f"{model}/{name}" if model else name
        self._groups[key] = {"title": title, "clips": places}
        return link(group=key)

    def data(self) -> dict[str, Any]:
        """To be asked for last, once the groups are made."""
        return {
            "labels": {section.title: section.labels._asdict() for section in self._sections},
            "slices": list(self._slices),
            "groups": self._groups,
            "clips": [self._clip(section, clip) for section, clip in self._listed],
            "sounds": {clip: vars(sound) for clip, sound in self._extras.sounds.by_clip.items()},
        }

    def _clip(self, section: Section, clip: ClipResult) -> dict[str, Any]:
        """A field that is None is left out, which keeps the page of a large suite small."""
        normalizer = normalizer_for(self._extras.style, clip.clip.language)
        fields = {
            "model": section.title,
            "id": clip.id,
            "slices": [self._slices[name] for name in clip.clip.slices if name in self._slices] or None,
            **_verdict(section, clip),
            **_texts(clip, normalizer),
            **_figures(clip),
            "timeline": timeline_data(clip),
        }
        if clip.change and clip.old and clip.new and clip.id in self._extras.sounds.by_clip:
            fields["spans"] = changed_spans(clip.old.transcript, clip.new.transcript, normalizer) or None
        return {key: value for key, value in fields.items() if value is not None}


def _verdict(section: Section, clip: ClipResult) -> dict[str, Any]:
    reasons = [
        phrases.explain(finding) if phrases.says_more_than_its_title(finding) else finding.title
        for finding in (*clip.findings, *clip.waived)
    ]
    reasons += phrases.clip_remarks(clip)
    if clip.problem:
        reasons.append(clip.problem)
    tone, accept = clip_tone(clip), None
    if section.pending and phrases.can_accept(clip):
        accept = phrases.accept_clip(section.model.name, clip, section.model.only_whole)
    return {
        "kind": clip.kind,
        "tone": None if tone == Tone.GOOD else tone,
        "status": _failure(clip) if section.pending and clip.findings else None,
        "reasons": reasons or None,
        "known": bool(clip.known_failure) or None,
        "fragile": clip.fragile or None,
        "accept": accept.command if accept else None,
        "whyEverything": accept.why_everything or None if accept else None,
    }


def _failure(clip: ClipResult) -> str:
    return f"fails: {clip.kind}" if phrases.can_accept(clip) else "fails: over a limit"


def _texts(clip: ClipResult, normalizer: Normalizer) -> dict[str, Any]:
    written = {
        "reference": clip.clip.text or None,
        "old": clip.old.transcript.text if clip.old else None,
        "new": clip.new.transcript.text if clip.new else None,
    }
    return {
        **written,
        "columns": excerpt(clip.change.columns, _ROOM) if clip.change else None,
        "normalized": _other_spellings(clip, [text for text in written.values() if text], normalizer) or None,
    }


def _other_spellings(clip: ClipResult, texts: list[str], normalizer: Normalizer) -> str:
    """The normalized texts, for the search, where they are more than the written ones in lower case."""
    spellings = [join(normalizer.tokens(text)) for text in dict.fromkeys(texts)]
    if clip.change:
        spellings.append(join([column.old for column in clip.change.columns if column.old]))
        spellings.append(join([column.new for column in clip.change.columns if column.new]))
    found_anyway = {_NOT_A_LETTER.sub("", text.lower().strip()) for text in texts}
    return " ".join(text for text in dict.fromkeys(spellings) if _NOT_A_LETTER.sub("", text) not in found_anyway)


def _figures(clip: ClipResult) -> dict[str, Any]:
    counts = clip.new.counts if clip.new else None
    return {
        "errors": counts.errors if counts else None,
        "tokens": counts.tokens if counts else None,
        "added": clip.errors_added or None,
        "changed": clip.change.tokens if clip.change else None,
    }
