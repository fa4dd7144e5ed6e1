"""Checking what a model gives before it is kept: each result, and the signs of a broken setup."""

import math
from itertools import chain

from asrsnap.engines.base import Engine, Failure, Outcome
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import is_silence
from asrsnap.records.transcript import Recognition
from asrsnap.run.jobs import Result
from asrsnap.wording import listing, plural, printable, quoted


def checked(outcome: Outcome) -> Outcome:
    """The outcome, or a failure if it could not be scored or stored. Every engine's outcomes pass through here."""
    from asrsnap.scoring.normalizer import MAX_CHARACTERS  # slow to import, and a cached run does without it

    if isinstance(outcome, Failure):
        return outcome
    transcript, telemetry = outcome.transcript, outcome.telemetry
    words = transcript.words or ()
    texts = [transcript.text, transcript.language, " ".join(word.text for word in words)]
    if transcript.live:
        texts.append(" ".join(word.text for word in transcript.live.taken_back))
    for text in texts:
        if len(text) > MAX_CHARACTERS:
            return Failure(f"its transcript has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            near = quoted(text[max(0, error.start - 20) : error.start + 20])
            return Failure(f"its transcript is not valid Unicode, near {near}. Have the model write UTF-8")
    times = [word.start + word.end for word in words]
    if transcript.live:
        times += [transcript.live.duration, *(word.shown for word in transcript.live.words)]
    if not all(map(math.isfinite, times)):
        return Failure("a word's time is not a finite number")
    if any(map(math.isnan, chain([telemetry.margin or 0], *(telemetry.log_probs or {}).values()))):
        return Failure("the model's scores are NaN. Check its weights, or try a `dtype` with a wider range")
    return outcome


def unless_given_up(result: Result) -> Result:
    """No text for speech is a failure if the program reported an error, whatever its exit status."""
    job, outcome = result
    if isinstance(outcome, Recognition) and outcome.gave_up and not is_silence(job.clip.text):
        return Result(job, Failure(f"the program printed no transcript, and reported: {outcome.remark}"))
    return result


class EmptyOutputCheck:
    """Holds doubtful results back from the cache, until some result shows that the model works."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._works = False
        self._held: list[Result] = []
        self._remarks: list[str] = []

    def release(self, results: list[Result]) -> list[Result]:
        """Take in results, and give those that can now be trusted."""
        for job, outcome in results:
            if isinstance(outcome, Recognition) and outcome.remark and not is_silence(job.clip.text):
                self._remarks.append(f"{printable(job.clip.id)}: {outcome.remark}")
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

    def note(self) -> str:
        """What a program wrote to standard error where it gave no text for speech; empty if there is nothing."""
        if not self._remarks:
            return ""
        clips = plural(len(self._remarks), "clip")
        return f"note: {self._engine.name} gave no text for {clips}. Its standard error:\n{listing(self._remarks)}"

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
