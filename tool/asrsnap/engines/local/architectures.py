"""Telling from its files what kind of model a checkpoint holds."""

import json
from enum import Enum, auto
from pathlib import Path
from typing import Any

from asrsnap.engines.local.checkpoints import MERGE_THE_ADAPTER, UnusableCheckpoint


class Architecture(Enum):
    WHISPER = auto()
    QWEN_ASR = auto()  # Qwen3-ASR, saved for the qwen-asr package
    QWEN_NATIVE = auto()  # Qwen3-ASR, saved for transformers 5
    OTHER = auto()


def read_config(folder: Path) -> dict[str, Any]:
    """The checkpoint's config.json. Refuses a folder that does not hold a whole model."""
    has_weights = any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
    has_config = (folder / "config.json").is_file()
    if (folder / "adapter_config.json").is_file() and not (has_config and has_weights):
        raise UnusableCheckpoint(f"is a PEFT adapter, not a whole model. {MERGE_THE_ADAPTER}")
    if not has_config:
        raise UnusableCheckpoint(
            "has no config.json. Name a folder that `save_pretrained` wrote, or run `dvc pull` if DVC holds it."
        )
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config


def architecture_of(config: dict[str, Any]) -> Architecture:
    if config.get("model_type") == "whisper":
        return Architecture.WHISPER
    if config.get("model_type") == "qwen3_asr":
        return Architecture.QWEN_ASR if "thinker_config" in config else Architecture.QWEN_NATIVE
    return Architecture.OTHER
