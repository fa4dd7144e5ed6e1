"""Building qwen-asr's model object as its own constructors do, but with every tensor accounted for."""

import os
from pathlib import Path
from typing import Any

from qwen_asr import Qwen3ASRModel, Qwen3ForcedAligner
from qwen_asr.inference.qwen3_forced_aligner import Qwen3ForceAlignProcessor
from transformers import AutoModel, AutoProcessor

from asrsnap.engines.local.checkpoints import UnusableCheckpoint
from asrsnap.engines.local.loading import load_model
from asrsnap.engines.qwen.options import Backend, QwenOptions


def load_package(folder: Path, device: str, options: QwenOptions, *, aligner_folder: Path | None) -> Any:
    limits = {"max_inference_batch_size": options.batch_size, "max_new_tokens": options.max_new_tokens}
    if options.backend is Backend.VLLM:
        # vLLM forks unless torch has started CUDA. It cannot see that counting the GPUs has, and its child would crash.
        os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
        dtype = {} if options.dtype == "auto" else {"dtype": options.dtype}
        asr = Qwen3ASRModel.LLM(str(folder), **limits, **dtype | options.vllm)
    else:
        model = load_model(AutoModel, folder, device, options)
        asr = Qwen3ASRModel(backend="transformers", model=model, processor=_processor(folder), **limits)
    if aligner_folder:
        asr.forced_aligner = _aligner(aligner_folder, device, options)
    return asr


def _aligner(folder: Path, device: str, options: QwenOptions) -> Any:
    if options.dtype == "auto":
        options = options.model_copy(update={"dtype": "float32"})  # vLLM does not run the aligner
    try:
        model = load_model(AutoModel, folder, device, options)
    except UnusableCheckpoint as error:
        raise UnusableCheckpoint(f"has an `options.aligner` that {error}") from None
    return Qwen3ForcedAligner(model=model, processor=_processor(folder), aligner_processor=Qwen3ForceAlignProcessor())


def _processor(folder: Path) -> Any:
    return AutoProcessor.from_pretrained(folder, fix_mistral_regex=True)
