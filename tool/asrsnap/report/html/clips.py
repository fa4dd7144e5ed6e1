"""The HTML report: one page that works offline. Its markup, styles and scripts are in assets/."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from asrsnap.judge.live import LiveChange
from asrsnap.judge.mistakes import Mistakes
from asrsnap.judge.results import WHOLE, ClipResult, Kind, Side
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import ShownWord, Timeline, Transcript, Word
from asrsnap.report import phrases
from asrsnap.report.html.audio import Sounds
from asrsnap.report.layout import Room, excerpt
from asrsnap.report.summary import Section, Tone, clip_tone
from asrsnap.scoring.align import edits
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import join

MOST_WORDS = 300  # of one clip; of a longer one, every second or every third is drawn
_ABOUT_TIMING = ("live", "stall", "falls_behind", "max_first_word", "max_delay")

_MARGIN = 0.3  # seconds on each side; word times are rough, and a word alone is hard to make out

_ROOM = Room(context=30, run=24, whole=1500)
_NOT_A_LETTER = re.compile(r"[^\w ]")


@dataclass(frozen=True)
class PageExtras:
    sounds: Sounds
    mistakes: Mistakes
    style: NormalizerOptions  # by which texts are normalized for the search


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


class Row(NamedTuple):
    """A word, and when it showed for good on each side that has it."""

    text: str
    old: float | None
    new: float | None


def timeline_data(clip: ClipResult) -> dict[str, Any] | None:
    old, new = _timeline_of(clip.old), _timeline_of(clip.new)
    latest = new or old
    if not latest:
        return None
    old_words = old.words if old else ()
    new_words = new.words if new else ()
    rows = _paired_rows(clip.live) if clip.live else _unpaired_rows(old_words, new_words)
    has_moved = clip.live is not None and clip.live.is_noticeable
    step = _step(len(rows))
    return {
        "duration": latest.duration,
        "rows": rows[::step],
        "step": step,
        "takenBack": {name: _taken_back(side) for name, side in (("old", old), ("new", new)) if side},
        "open": has_moved or any(finding.rule in _ABOUT_TIMING for finding in clip.findings),
    }


def _timeline_of(side: Side | None) -> Timeline | None:
    return side.transcript.live if side else None


def _paired_rows(change: LiveChange) -> list[Row]:
    old, new = change.old.words, change.new.words
    rows: list[Row] = []
    old_start = new_start = 0
    for old_place, new_place in change.places.items():
        rows += _unpaired_rows(old[old_start:old_place], new[new_start:new_place])
        rows.append(Row(new[new_place].text, old[old_place].shown, new[new_place].shown))
        old_start, new_start = old_place + 1, new_place + 1
    return rows + _unpaired_rows(old[old_start:], new[new_start:])


def _unpaired_rows(old: tuple[ShownWord, ...], new: tuple[ShownWord, ...]) -> list[Row]:
    return [Row(word.text, word.shown, None) for word in old] + [Row(word.text, None, word.shown) for word in new]


def _taken_back(timeline: Timeline) -> dict[str, Any]:
    words = timeline.taken_back
    return {"count": len(words), "words": words[:: _step(len(words))]}


def _step(count: int) -> int:
    return max(1, math.ceil(count / MOST_WORDS))


class Span(NamedTuple):
    start: float  # seconds
    end: float


def changed_spans(old: Transcript, new: Transcript, normalizer: Normalizer) -> list[Span]:
    """By the new side's word times, or else the old side's. Empty if neither has any."""
    timed, other = (new, old) if new.words else (old, new)
    if not timed.words:
        return []
    tokens, words = _tokens_with_words(timed.words, normalizer)
    other_tokens, other_words = _tokens_with_words(other.words or (), normalizer)
    other_tokens = other_tokens or list(normalizer.tokens(other.text))
    spans = []
    for edit in edits(tokens, other_tokens):
        changed = words[edit.old.start : edit.old.stop] + other_words[edit.new.start : edit.new.stop]
        # Words that only a side without times has lie between their neighbours on the other.
        changed = changed or words[max(0, edit.old.start - 1) : edit.old.start + 1]
        if changed:
            spans.append(Span(min(word.start for word in changed), max(word.end for word in changed)))
    return _widened(sorted(spans))


def _tokens_with_words(words: tuple[Word, ...], normalizer: Normalizer) -> tuple[list[str], list[Word]]:
    """The normalized tokens, and for each the word that it came from."""
    pairs = [(token, word) for word in words for token in normalizer.tokens(word.text)]
    return [token for token, _ in pairs], [word for _, word in pairs]


def _widened(spans: list[Span]) -> list[Span]:
    """Each with its margin, and joined where they then touch."""
    joined: list[Span] = []
    for span in spans:
        start, end = round(max(0.0, span.start - _MARGIN), 2), round(span.end + _MARGIN, 2)
        if joined and start <= joined[-1].end:
            last = joined.pop()
            start, end = last.start, max(last.end, end)
        joined.append(Span(start, end))
    return joined
