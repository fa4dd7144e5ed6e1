"""Gathering what the HTML report shows besides the comparison."""

from asrsnap.gate.mistakes import new_side_mistakes
from asrsnap.gate.sounds import gather_sounds
from asrsnap.judge.results import Comparison
from asrsnap.project import Project
from asrsnap.records.page import PageExtras


def gather_extras(project: Project, comparison: Comparison, *, audio_bytes: int) -> PageExtras:
    mistakes = new_side_mistakes(project, comparison)
    doubted = {doubt.clip for doubt in mistakes.doubtful_references}
    sounds = gather_sounds(project, comparison, audio_bytes, doubted)
    return PageExtras(sounds, mistakes, project.settings.normalizer.style)
