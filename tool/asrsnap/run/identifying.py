"""Working out the provenance of what an engine would transcribe now."""

from typing import Any

from asrsnap.engines.protocol import Engine, Identity, ListeningOptions, versions
from asrsnap.records.provenance import Provenance

_AUDIO_LIBRARIES = ("asrsnap", "numpy", "soundfile", "soxr", "av")


def options_of(engine: Engine) -> dict[str, Any]:
    """As they will read back from JSON."""
    return engine.options.recorded()


def provenance_of(engine: Engine, identity: Identity) -> Provenance:
    audio = versions(*_AUDIO_LIBRARIES) if isinstance(engine.options, ListeningOptions) else {}
    return Provenance(
        engine.model.engine,
        engine.model.source,
        identity.weights,
        identity.device,
        options_of(engine),
        audio | identity.libraries,
    )
