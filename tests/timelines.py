"""Timelines for tests, made as a live engine makes them."""

from asrsnap.engines.live import Display


def timeline_of(updates, duration):
    """The timeline of a series of (seconds, whole text so far). The last text is the transcript."""
    display = Display()
    for seconds, text in updates:
        display.show(seconds, text)
    return display.timeline(duration)
