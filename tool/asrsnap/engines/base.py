"""What every engine does: the one seam between a model and the rest of asrsnap."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, field_validator

from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.records.clip import RATE
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.records.validation import Section, validate
from asrsnap.settings import Model

if TYPE_CHECKING:
    from asrsnap.audio.decoders import Samples


Digest = Callable[[Path], str]  # gives the hash of a file's content
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0)]

# Marks an option that the first release lacked: `interpreter: Annotated[str | None, ADDED] = None`.
# At its default it stays out of the model's record and the cache key, so that an upgrade alone changes neither.
ADDED = object()

_AUDIO_LIBRARIES = ("asrsnap", "numpy", "soundfile", "soxr", "av")


@dataclass(frozen=True, slots=True)
class Request:
    """One clip for an engine to transcribe."""

    id: str
    samples: "Samples"  # float32 mono at 16 kHz; empty for an engine that does not listen
    language: str = ""  # forced on the model, if not empty
    context: str = ""
    seed: int = 0
    text_to_confirm: Transcript | None = None  # an engine that `confirms` may check this instead of decoding
    text_to_score: Transcript | None = None  # an engine that `scores` gives log-probabilities for this and its own
    path: Path | None = None  # the corpus file, if it is on this machine and holds exactly these samples
    follows: str = ""  # in a session, the id of the clip before this one, which is also the request before it

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE


@dataclass(frozen=True, slots=True)
class Failure:
    """Why one clip has no transcript. The reason has no full stop, since it ends a longer sentence."""

    reason: str
    hung: bool = False  # the model gave no answer in the time allowed


Outcome = Recognition | Failure


class ClipError(Exception):
    """For an engine's own use: raised deep inside, and caught to return its `failure`."""

    def __init__(self, reason: str, *, hung: bool = False) -> None:
        super().__init__(reason)
        self.failure = Failure(reason, hung)


class Options(Section):
    """The `options` of a model in params.yaml."""

    timestamps: bool = False
    cache: bool | None = None  # unset, it depends on the model: see `Engine.why_uncached`

    # Options that cannot change a transcript, and so stay out of the cache key and the model's record.
    operational: ClassVar[frozenset[str]] = frozenset()

    def recorded(self) -> dict[str, Any]:
        """The options that go into the model's record and the cache key, as JSON values."""
        left_out = {"cache", *self.operational}
        for name, option in type(self).model_fields.items():
            if ADDED in option.metadata and getattr(self, name) == option.get_default(call_default_factory=True):
                left_out.add(name)
        return self.model_dump(mode="json", exclude=left_out)


class ListeningOptions(Options):
    """The options of every engine that is given audio."""

    language: str | None = None  # None detects it; "clip" forces each clip's own
    context: str = "{context}"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    runs: Annotated[int, Field(ge=1, le=100)] = 1

    @field_validator("language")
    @classmethod
    def _as_code(cls, written: str | None) -> str | None:
        if written is None or written == "auto":
            return None
        if written == "clip":
            return written
        try:
            return language_code(written)
        except AsrsnapError:
            raise ValueError("Give a language's code or English name, `clip` or `auto`") from None


class Engine(ABC):
    """A way to run a model. Making one is cheap; `load` is where the time goes."""

    options_type: ClassVar[type[Options]] = ListeningOptions
    batch_size = 1  # the most requests in one call of `transcribe`
    session_size = 1  # how many clips it hears one after another, so that each may depend on those before it
    confirms = False  # it can check `Request.text_to_confirm` faster than it decodes
    scores = False  # it can give log-probabilities
    takes_names = False  # the model sees a clip's id or path, so they are part of the cache key
    takes_all = False  # each call is dear to start, so `transcribe_all` is given every clip of a run

    def __init__(self, name: str, model: Model, root: Path) -> None:
        self.name = name
        self.model = model
        self.root = root
        self.options = validate(self.options_type, model.options, "params.yaml", ["models", name, "options"])

    @property
    def takes_audio(self) -> bool:
        """Whether it is given audio. An engine that is not answers by clip id, and needs no corpus or cache."""
        return isinstance(self.options, ListeningOptions)

    @property
    def listening_options(self) -> ListeningOptions:
        """The options, for a job that only an engine that listens can do."""
        if not isinstance(self.options, ListeningOptions):
            raise AsrsnapError(f"{self.name} is a file of transcripts, and cannot listen to audio.")
        return self.options

    @property
    def has_unseen_inputs(self) -> bool:
        """Whether it runs a function or a program whose entry does not say what decides the transcripts.

        Such code may open any file or call any service, and only engines that run it have the option `files`.
        """
        files = getattr(self.options, "files", None)
        return files == [] and not self.model.revision and not self.options.cache

    def why_uncached(self, weights: str | None) -> str:
        """Why no result is reused, and how to change that; empty if results are reused."""
        if self.options.cache is not None:
            return "" if self.options.cache else "`cache` is false"
        if not weights:
            return "the model has no `revision`. Give it one, or set `cache: true` in its options"
        if self.has_unseen_inputs:
            return "asrsnap cannot see all that it reads. Give it `files`, a `revision` or `cache: true`"
        return ""

    @abstractmethod
    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        """What decides its transcripts now. It must not import a model library, nor use the network unless `online`."""

    def provenance_with(
        self, weights: str | None, *, device: str | None = None, libraries: dict[str, str] | None = None
    ) -> Provenance:
        """These, with the model's entry and the audio libraries. `weights` is None if they cannot be known."""
        libraries = (versions(*_AUDIO_LIBRARIES) if self.takes_audio else {}) | (libraries or {})
        return Provenance(self.model.engine, self.model.source, weights, device, self.options.recorded(), libraries)

    def own_programs(self) -> list[str]:
        """The names of those among its libraries that are programs built inside the project."""
        return []

    def source_fingerprint(self, digest: Digest) -> str | None:
        """A hash of what is in git and decides the transcripts. Unlike weights, it can be checked in any checkout."""
        return None

    def project_files(self) -> list[Path]:
        """The model's files, which a worker on another machine needs and a run from elsewhere must match."""
        return []

    @abstractmethod
    def load(self) -> None:
        """Get ready to transcribe. It is called only when there is work to do."""

    @abstractmethod
    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        """One outcome for each request. AsrsnapError gives up on the model; any other error fails just these clips."""

    def transcribe_all(self, requests: Iterable[Request]) -> Iterator[tuple[str, Outcome]]:
        """Each clip's id and outcome, as soon as it is known and in any order. Only for `takes_all`."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most engines hold nothing that needs closing
        """Release whatever `load` took. It may be called before `load`, and more than once."""

    def gpu(self) -> tuple[str, int] | None:
        """The name of the GPU in use, and the most bytes held on it so far."""
        return None

    def error(self, key: str, complaint: str) -> AsrsnapError:
        """An error about this key of the model's entry in params.yaml."""
        return AsrsnapError(f"params.yaml, models.{self.name}.{key}: {complaint}")


def versions(*distributions: str) -> dict[str, str]:
    """The version of each of these packages that is installed."""
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in distributions}
    return {name: installed.version for name, installed in found.items() if installed}
