"""An engine that runs in the test's own process, for faults that a real model cannot be made to show on demand."""

from pathlib import Path

from asrsnap.engines.base import Engine
from asrsnap.engines.fingerprint import declared_weights, files_at
from asrsnap.project import Project
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.run.runner import RunOptions, Task, run_model
from asrsnap.settings import Model
from projects import write_tone


def by_id(request):
    return Recognition(Transcript(f"clip {request.id}"))


class Scripted(Engine):
    """`answer` gives the outcome of one request. The weights are whatever is in the folder weights/."""

    def __init__(self, root=Path(), answer=by_id, options=None, **abilities):
        super().__init__("main", Model(engine="scripted", source="weights", options=options), root)
        vars(self).update(abilities)
        self.answer = answer
        self.batches = []
        self.loads = 0

    @property
    def requests(self):
        return [request for batch in self.batches for request in batch]

    @property
    def asked(self):
        return [request.id for request in self.requests]

    def project_files(self):
        if not (self.root / "weights").is_dir():
            raise self.error("source", "there is no folder weights/.")
        return files_at(self.root / "weights")

    def provenance(self, digest, *, online):
        return self.provenance_with(declared_weights(self, digest))

    def load(self):
        self.loads += 1

    def transcribe(self, requests):
        self.batches.append(requests)
        return [self.answer(request) for request in requests]


def with_tones(project, count):
    """Give a project weights, and the clips c1, c2, ... with a tone each."""
    numbers = range(1, count + 1)
    for number in numbers:
        write_tone(project.root / f"corpus/c{number}.wav", number, seconds=0.05)
    project.clips([{"id": f"c{number}", "audio": f"c{number}.wav", "text": "a tone"} for number in numbers])
    project.write("weights/model.bin", "first")
    return project


def run_with(engine, method=None, clips=None, **wanted):
    """Run an engine on all the clips of its project, or on those of these ids in this order."""
    project = Project(engine.root)
    known = {clip.id: clip for clip in project.clips}
    return run_model(project, engine, Task([known[clip] for clip in clips or known], **wanted), method or RunOptions())


def texts_of(run):
    return {clip: entry.error or entry.recognitions[0].transcript.text for clip, entry in run.entries.items()}
