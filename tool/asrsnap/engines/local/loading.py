"""Loading a checkpoint's tensors, all of them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch

from asrsnap.engines.local.checkpoints import UnusableCheckpoint
from asrsnap.engines.local.options import LocalOptions
from asrsnap.wording import plural

_ONLY_FOR_TRAINING = ("masked_spec_embed",)  # many wav2vec2 checkpoints leave it out
_NAMES_SHOWN = 3


def load_model(model_class: Any, folder: Path, device: str, options: LocalOptions, **settings: Any) -> Any:
    """The model on its device. transformers would fill a missing tensor with random numbers, so that is refused."""
    model, report = model_class.from_pretrained(
        folder,
        dtype=getattr(torch, options.dtype),
        attn_implementation=options.chosen_attention,
        output_loading_info=True,
        **settings,
    )
    _refuse_missing(report["missing_keys"])
    return model.to(device)


def _refuse_missing(names: Collection[str]) -> None:
    missing = sorted(name for name in names if not name.endswith(_ONLY_FOR_TRAINING))
    if not missing:
        return
    shown = ", ".join(missing[:_NAMES_SHOWN])
    if len(missing) > _NAMES_SHOWN:
        shown += f" and {len(missing) - _NAMES_SHOWN} more"
    raise UnusableCheckpoint(
        f"is missing {plural(len(missing), 'tensor')}, which would be filled with random numbers: {shown}. "
        "Save the whole model again, or name a checkpoint that was trained to transcribe."
    )
