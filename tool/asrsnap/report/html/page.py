"""The HTML report: one page that works offline. Its markup, styles and scripts are in assets/."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from asrsnap.judge.cautions import coverage
from asrsnap.judge.mistakes import Mistakes, find_mistakes, scored_clips
from asrsnap.judge.results import WHOLE, Comparison
from asrsnap.project import Project
from asrsnap.report import mistakes, phrases, ranking, summary
from asrsnap.report.html.audio import Sounds, gather_sounds
from asrsnap.report.html.charts import noise_charts
from asrsnap.report.html.clips import PageClips, PageExtras, link
from asrsnap.report.html.live import live_figures
from asrsnap.report.html.slices import CONTEST, longest_bar, slice_rows
from asrsnap.wording import as_json_line, percent, plural, points, printable

MOST_SLICES = 300  # in one table
MOST_MISTAKES = 10  # in one table
_MOST_HEARD = 10  # clips with audio, for one mistake


def render(comparison: Comparison, extras: PageExtras) -> str:
    sections = summary.worst_first(summary.sections_of(comparison))
    return render_page(
        "report.html",
        comparison=comparison,
        headline=summary.headline(comparison),
        sections=sections,
        extras=extras,
        page_clips=PageClips(sections, extras),
        WHOLE=WHOLE,
        MOST_SLICES=MOST_SLICES,
        MOST_MISTAKES=MOST_MISTAKES,
        CONTEST=CONTEST,
        # What the templates call to word and draw things:
        phrases=phrases,
        summary=summary,
        ranking=ranking,
        mistake_tables=mistakes,
        coverage=coverage,
        link=link,
        noise_charts=noise_charts,
        live_figures=live_figures,
        longest_bar=longest_bar,
        slice_rows=slice_rows,
    )


def render_page(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("asrsnap.report.html", "assets/templates"),
        autoescape=True,
        finalize=_printable_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"asset": _asset, "percent": percent, "plural": plural, "points": points}
    environment.filters |= {"number": "{:,}".format}
    environment.policies |= {"json.dumps_function": as_json_line, "json.dumps_kwargs": {}}  # for `tojson`
    return environment


def _asset(path: str) -> Markup:
    """A style sheet or a script, exactly as it is in its file."""
    return Markup((files("asrsnap.report.html") / "assets" / path).read_text("utf-8"))


def _printable_value(value: object) -> object:
    """A page may be printed to a terminal too, and a direction override would garble it in a browser."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def gather_extras(comparison: Comparison, project: Project | None, *, audio_bytes: int) -> PageExtras:
    """What the page has beyond the comparison: the mistakes of each model on the new side, and a project's audio."""
    style = comparison.style
    scored = {name: scored_clips(model, style) for name, model in comparison.models.items()}
    found = find_mistakes(scored, origins={})
    sounds = gather_sounds(project, comparison, audio_bytes, _examples(found)) if project else Sounds({})
    return PageExtras(sounds, found, style, {(name, clip.id): clip for name, some in scored.items() for clip in some})


def _examples(found: Mistakes) -> list[str]:
    """Clips of the mistakes that the page lists: the first of each, then the second, so that every row has some."""
    tables = [table for model in found.models.values() for table in mistakes.model_tables(model, MOST_MISTAKES)]
    rows = [clips for table in [mistakes.doubts_table(found, MOST_MISTAKES), *tables] for clips in table.clips]
    return [clips[turn] for turn in range(_MOST_HEARD) for clips in rows if turn < len(clips)]
