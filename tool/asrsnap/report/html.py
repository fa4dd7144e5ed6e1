"""The HTML report: one page that works offline. Its markup, styles and scripts are in assets/."""

from collections.abc import Sequence

from asrsnap.judge.results import WHOLE, Comparison, SetResult
from asrsnap.records.page import PageExtras
from asrsnap.report import mistake_tables, phrases, speed, tones
from asrsnap.report.charts import noise_charts
from asrsnap.report.page_clips import PageClips, link
from asrsnap.report.pages import render_page
from asrsnap.report.sections import sections_of
from asrsnap.report.setups import setup_of
from asrsnap.report.verdicts import verdict

MOST_SLICES = 300  # in one table
_FEW_CLIPS = 5


def render(comparison: Comparison, extras: PageExtras) -> str:
    sections = tones.worst_first(sections_of(comparison))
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
        tones=tones,
        speed=speed,
        mistake_tables=mistake_tables,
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
