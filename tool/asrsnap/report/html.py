"""One self-contained page. The markup, style and script are in assets/."""

from collections.abc import Mapping
from typing import Any

import jinja2

from asrsnap.judge.clip_result import ClipResult
from asrsnap.judge.comparison import WHOLE, Comparison, ModelResult
from asrsnap.records.sound import Sounds
from asrsnap.report import phrases
from asrsnap.report.charts import noise_charts
from asrsnap.wording import percent, plural

MOST_SLICES = 300  # in one model's chart
_MOST_COLUMNS = 1500  # of one clip's aligned texts


def page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("asrsnap.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template).render(
        phrases=phrases, percent=percent, plural=plural, WHOLE=WHOLE, **values
    )


def render(comparison: Comparison, sounds: Sounds) -> str:
    models = list(comparison.models.values())
    slices = {
        name: at
        for at, name in enumerate(dict.fromkeys(name for model in models for name in model.sets if name != WHOLE))
    }
    data = {
        "labels": ["snapshot", "now"] if comparison.pending else ["before", "after"],
        "slices": list(slices),
        "clips": [
            _clip(model, clip, slices, comparison.pending)
            for model in models
            for clip in sorted(model.clips.values(), key=lambda clip: clip.rank)
        ],
        "sounds": {clip: vars(sound) for clip, sound in sounds.by_clip.items()},
    }
    tones = [phrases.tone(model) for model in models]
    return page(
        "report.html",
        comparison=comparison,
        tone=next((tone for tone in ("unknown", "bad", "news") if tone in tones), "good"),
        charts={model.name: noise_charts(model, percent) for model in models},
        data=data,
        audio_note=sounds.note,
        most_slices=MOST_SLICES,
    )


def _clip(model: ModelResult, clip: ClipResult, slices: Mapping[str, int], pending: bool) -> dict[str, Any]:
    counts = clip.new.counts if clip.new else None
    acceptable = pending and any(not finding.limit for finding in clip.findings)
    fields = {
        "model": model.name,
        "id": clip.id,
        "kind": clip.kind,
        "failed": not clip.passed,
        "why": [*map(phrases.explain, (*clip.findings, *clip.waived)), *filter(None, [clip.problem])],
        "slices": [slices[name] for name in clip.clip.slices if name in slices],
        "said": clip.clip.text,
        "old": clip.old and clip.old.transcript.text,
        "new": clip.new and clip.new.transcript.text,
        "columns": clip.change and phrases.excerpt(clip.change.columns, 40, _MOST_COLUMNS),
        "added": clip.errors_added,
        "changed": clip.change and clip.change.tokens,
        "errors": counts and [counts.errors, counts.tokens],
        "fragile": clip.fragile,
        "excuse": clip.excuse,
        "accept": acceptable and phrases.accept_clip(model.name, clip),
    }
    return {key: value for key, value in fields.items() if value or (value == "" and key in ("old", "new"))}
