"""What the page shows of a live model: its delay, and when each word of a clip came."""

import math
from statistics import median
from typing import Any, NamedTuple

from asrsnap.judge.live import delays
from asrsnap.judge.results import ClipResult, ModelResult, Side
from asrsnap.records.transcript import ShownWord, Timeline

MOST_WORDS = 300  # of one clip; of a longer one, every second or every third is drawn
_MOST_UNFOLDED = 40  # words; a longer timeline would push the next clip far down
_ABOUT_TIMING = ("live", "stall", "falls_behind", "max_first_word", "max_delay")


def live_figures(model: ModelResult) -> dict[str, str]:
    """By its name, each figure: "0.50 s", or "0.30 s → 0.50 s" if it moved. None unless the new side is live."""
    old = _figures([one for clip in model.clips.values() if (one := _timeline_of(clip.old))])
    new = _figures([one for clip in model.clips.values() if (one := _timeline_of(clip.new))])
    return {name: now if old.get(name, now) == now else f"{old[name]} → {now}" for name, now in new.items()}


def _figures(timelines: list[Timeline]) -> dict[str, str]:
    seconds = {
        "Median delay of a word": [delay for one in timelines for delay in delays(one)],
        "Median time to the first word": [one.first_word for one in timelines if one.first_word is not None],
    }
    return {name: f"{median(values):z.2f} s" for name, values in seconds.items() if values}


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
    rows = _rows(old.words if old else (), new.words if new else (), clip.live.places if clip.live else {})
    has_moved = clip.live is not None and clip.live.is_noticeable
    is_news = has_moved or any(finding.rule in _ABOUT_TIMING for finding in clip.findings)
    sides = {name: side for name, side in (("old", old), ("new", new)) if side}
    step = _step(len(rows))
    return {
        "duration": latest.duration,
        "rows": rows[::step],
        "step": step,
        "takenBack": {name: _taken_back(side) for name, side in sides.items()},
        "delay": {name: round(median(seconds), 2) for name, side in sides.items() if (seconds := delays(side))},
        "open": is_news and len(rows) <= _MOST_UNFOLDED,
    }


def _timeline_of(side: Side | None) -> Timeline | None:
    return side.transcript.live if side else None


def _rows(old: tuple[ShownWord, ...], new: tuple[ShownWord, ...], places: dict[int, int]) -> list[Row]:
    """`places` has, for each old word that the new side has too, its place there."""
    rows: list[Row] = []
    old_start = new_start = 0
    for old_place, new_place in places.items():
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
