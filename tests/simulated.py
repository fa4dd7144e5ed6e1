"""A simulated model that runs in the test's own process, with noise and log-probabilities that a test can set."""

import json
import sys
import zlib

import numpy as np

from asrsnap.engines import registry
from asrsnap.engines.base import Engine, ListeningOptions
from asrsnap.records.transcript import Recognition, Telemetry, Transcript
from judging import made_up_words
from projects import write_tone

WORDS = 8  # in each clip, so that it counts as a short one


class Options(ListeningOptions):
    gain: float = 1.0


class Simulated(Engine):
    """Its weights are simulated.json.

    `touchy` clips get their last word wrong unless the audio is exactly as it was, `sampling` ones under odd seeds,
    and `broken` ones always. `emptied` ones have no words under odd seeds.
    `doubt` lowers every log-probability, and so does a gain under 0.1.
    """

    options_type = Options
    scores = True
    requests = []  # noqa: RUF012 - of every instance, for a test to count

    def provenance(self, digest, *, online):
        return self.provenance_with(digest(self.root / "simulated.json"))

    def load(self):
        self.setup = json.loads((self.root / "simulated.json").read_text())

    def transcribe(self, requests):
        Simulated.requests += requests
        return [self._recognition(request) for request in requests]

    def _recognition(self, request):
        samples = request.samples * self.options.gain
        is_nudged = request.path is None or self.options.gain != 1
        words = reference_of(request.id).split()
        if request.id in self.setup.get("touchy", ()) and is_nudged:
            words[-1] += "y"
        if request.id in self.setup.get("sampling", ()) and request.seed % 2:
            words[0] += "y"
        if request.id in self.setup.get("broken", ()):
            words[2] += "y"
        if request.id in self.setup.get("emptied", ()) and request.seed % 2:
            words = []
        text = " ".join(words)
        if not request.text_to_score:
            return Recognition(Transcript(text))
        jitter = np.random.default_rng(zlib.crc32(samples.tobytes())).uniform(0, 0.03, WORDS)
        log_probs = tuple(np.round(-jitter - self.setup.get("doubt", 0) - (self.options.gain < 0.1), 4).tolist())
        return Recognition(
            Transcript(text), Telemetry(log_probs={text: log_probs, request.text_to_score.text: log_probs})
        )


def reference_of(clip):
    return " ".join(made_up_words(WORDS, start=WORDS * int(clip.removeprefix("c"))))


def simulate(project, monkeypatch, count=8, **setup):
    """Give a project the clips c1, c2, ... and the model, with accepted snapshots."""
    monkeypatch.setitem(sys.modules, "asrsnap.engines.simulated", sys.modules[__name__])
    monkeypatch.setitem(registry.BUILT_IN, "simulated", "simulated:Simulated")
    clips = [f"c{number}" for number in range(1, count + 1)]
    for number, clip in enumerate(clips, 1):
        write_tone(project.root / f"corpus/{clip}.wav", number, seconds=0.05 + number / 200)
    project.clips(
        [{"id": clip, "audio": f"{clip}.wav", "text": reference_of(clip), "language": "en"} for clip in clips]
    )
    set_options(project)
    set_weights(project, **setup)
    return project.accept()


def set_options(project, **options):
    project.params({"main": {"engine": "simulated", "source": "simulated.json", "options": options}})


def set_weights(project, **setup):
    project.write("simulated.json", json.dumps(setup))


def take_requests():
    """The requests that the model was given since this was last asked."""
    taken, Simulated.requests = Simulated.requests, []
    return taken
