"""What every engine does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, field_validator

from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.records.validation import Section, validate
from asrsnap.settings.params import Model

if TYPE_CHECKING:
    from asrsnap.corpus.audio import Samples

Digest = Callable[[Path], str]  # a file's content hash
Count = Annotated[int, Field(ge=1)]


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    samples: "Samples"  # float32 mono at 16 kHz
    language: str = ""  # forced on the model, if not empty
    context: str = ""
    seed: int = 0
    expected: Transcript | None = None  # an engine that `confirms` may check this instead of decoding
    scored: Transcript | None = None  # an engine that `scores` gives the log-probabilities of this and of its own


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str


Outcome = Recognition | Failure


@dataclass(frozen=True)
class Identity:
    """What decides a model's transcripts, besides its options."""

    weights: str | None  # None: there are none, or they cannot be known
    device: str | None = None
    libraries: dict[str, str] = field(default_factory=dict)


class Options(Section):
    timestamps: bool = False

    # Options that cannot change a transcript, and so stay out of the cache key and the snapshots' record.
    operational: ClassVar[frozenset[str]] = frozenset()


class ListeningOptions(Options):
    """Of engines that are sent audio."""

    language: str | None = None  # None detects it; "clip" forces each clip's own
    context: str = "{context}"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    runs: Annotated[int, Field(ge=1, le=100)] = 1

    @field_validator("language")
    @classmethod
    def _code(cls, written: str | None) -> str | None:
        try:
            return None if written in (None, "auto") else written if written == "clip" else language_code(written)
        except AsrsnapError:
            raise ValueError("Give a language's code or English name, `clip` or `auto`") from None


class Engine(ABC):
    """Making one is cheap; `load` is where the time goes."""

    options_type: ClassVar[type[Options]] = ListeningOptions
    batch_size = 1
    confirms = False
    scores = False  # whether it can give log-probabilities

    def __init__(self, name: str, model: Model, root: Path) -> None:
        self.name, self.model, self.root = name, model, root
        self.options = validate(self.options_type, model.options, "params.yaml", ["models", name, "options"])

    @abstractmethod
    def identify(self, digest: Digest, *, online: bool) -> Identity:
        """Must not import a model library. Offline, it must not use the network either."""

    def stamp(self, digest: Digest) -> str | None:
        """Of what is in git and decides the transcripts. Unlike weights, it can be checked in any checkout."""
        return None

    def project_files(self) -> list[Path]:
        """The files of the project that a worker on another machine needs."""
        return []

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        """One outcome for each request. AsrsnapError gives up on the model; any other fails just these clips."""

    def close(self) -> None:  # noqa: B027 - most engines hold nothing that needs closing
        """Release whatever `load` took."""

    def gpu(self) -> tuple[str, int] | None:
        """The name of the GPU in use, and the most bytes held on it so far."""
        return None

    def error(self, key: str, complaint: str) -> AsrsnapError:
        return AsrsnapError(f"params.yaml, models.{self.name}.{key}: {complaint}")


def versions(*distributions: str) -> dict[str, str]:
    """Of those that are installed."""
    return {name: found.version for name in distributions for found in list(metadata.distributions(name=name))[:1]}
