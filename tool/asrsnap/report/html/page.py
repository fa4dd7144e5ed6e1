"""The HTML report: one page that works offline. Its markup, styles and scripts are in assets/."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from asrsnap.judge.mistakes import Mistakes, find_mistakes, scored_clips
from asrsnap.judge.results import WHOLE, Comparison, SetResult
from asrsnap.project import Project
from asrsnap.report import mistakes, phrases, summary
from asrsnap.report.html.audio import gather_sounds
from asrsnap.report.html.charts import noise_charts
from asrsnap.report.html.clips import PageClips, PageExtras, link
from asrsnap.report.summary import sections_of, setup_of, verdict
from asrsnap.wording import as_json_line, percent, plural, printable

MOST_SLICES = 300  # in one table
_FEW_CLIPS = 5

# In a script element, `</script>` would end the data and `<!--` would hide its end.
_SCRIPT_SAFE = str.maketrans({"<": "\\u003c"})


def render(comparison: Comparison, extras: PageExtras) -> str:
    sections = summary.worst_first(sections_of(comparison))
    return render_page(
        "report.html",
        comparison=comparison,
        sections=sections,
        extras=extras,
        page_clips=PageClips(sections, extras),
        WHOLE=WHOLE,
        MOST_SLICES=MOST_SLICES,
        # What the templates call to word and draw things:
        phrases=phrases,
        summary=summary,
        mistake_tables=mistakes,
        verdict=verdict,
        setup_of=setup_of,
        link=link,
        noise_charts=noise_charts,
        longest_bar=_longest_bar,
    )


def _longest_bar(sets: Sequence[SetResult]) -> float:
    """The error rate that fills a bar. A loop or a tiny slice may go over it, or it would flatten the others."""
    steady = [one for one in sets if len(one.members) >= _FEW_CLIPS] or sets
    rates = [rate for one in steady for rate in (one.old.rate, phrases.new_rate(one)) if rate]
    return min(1.0, max(rates, default=1.0))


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
    environment.globals |= {"asset": _asset, "percent": percent, "plural": plural}
    environment.filters |= {"number": "{:,}".format, "script_data": _script_data}
    return environment


def _asset(path: str) -> Markup:
    """A style sheet or a script, exactly as it is in its file."""
    return Markup((files("asrsnap.report.html") / "assets" / path).read_text("utf-8"))


def _script_data(document: object) -> Markup:
    return Markup(as_json_line(document).translate(_SCRIPT_SAFE))


def _printable_value(value: object) -> object:
    """A page may be printed to a terminal too, and a direction override would garble it in a browser."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def gather_extras(project: Project, comparison: Comparison, *, audio_bytes: int) -> PageExtras:
    mistakes = new_side_mistakes(project, comparison)
    doubted = {doubt.clip for doubt in mistakes.doubtful_references}
    sounds = gather_sounds(project, comparison, audio_bytes, doubted)
    return PageExtras(sounds, mistakes, project.settings.style)


def new_side_mistakes(project: Project, comparison: Comparison) -> Mistakes:
    """For the HTML report: the mistakes of each model on the new side of a comparison."""
    style = project.settings.style
    clips = {name: scored_clips(model, style) for name, model in comparison.models.items()}
    return find_mistakes(clips, origins={})
