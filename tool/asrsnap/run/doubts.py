"""Results that are fine beside good ones, and a sign of a broken setup when there are no others.

A program may print nothing for a clip, and a model may give no times for one. If that is so for every clip, the
snapshots would hold nothing to check, and the gate could never fail.
"""

from collections.abc import Iterable

from asrsnap.engines.protocol import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import is_silence
from asrsnap.records.transcript import Recognition
from asrsnap.run.jobs import Result


class Doubts:
    """Holds doubtful results back from the cache, until some result shows that the model works."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._works = False
        self._held: list[Result] = []

    def release(self, results: Iterable[Result]) -> list[Result]:
        """Take in results, and give those that can now be trusted."""
        if self._works:
            return list(results)
        trusted = []
        for result in results:
            if self._works or not isinstance(result.outcome, Recognition):
                trusted.append(result)
            elif self._doubt(result.outcome):
                self._held.append(result)
            else:
                trusted.append(result)
                self._works = _has_words(result.outcome)
        if self._works:
            trusted += self._held
            self._held = []
        return trusted

    def check(self) -> None:
        """Raise an error if a doubt stands at the end of a run. One about a clip with no speech does not count."""
        for job, outcome in self._held:
            if isinstance(outcome, Recognition) and not is_silence(job.clip.text):
                raise AsrsnapError(f"{self._engine.name}: {self._doubt(outcome)}.")

    def _doubt(self, recognition: Recognition) -> str:
        if self._engine.options.timestamps and _has_words(recognition) and not recognition.transcript.words:
            return (
                "`options.timestamps` is true, but no clip came back with word times. "
                "Have the model give `words`, or turn the option off"
            )
        return recognition.doubt


def _has_words(recognition: Recognition) -> bool:
    return bool(recognition.transcript.text.strip())
