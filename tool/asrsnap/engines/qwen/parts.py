"""The parts of qwen-asr's transformers backend that forcing a text needs."""

from collections.abc import Sequence
from typing import Any

import torch
from qwen_asr.inference import utils

from asrsnap.corpus.audio import RATE
from asrsnap.engines.local.confirming import SAFE_MARGIN
from asrsnap.engines.local.qwen_batch import prompts_with_audio
from asrsnap.engines.local.tokens import is_plain_greedy
from asrsnap.engines.protocol import Request
from asrsnap.engines.qwen.decoding import END_TOKENS, Decoder, detected_language, flags_of
from asrsnap.engines.qwen.options import QwenOptions
from asrsnap.languages import NAMES
from asrsnap.records.transcript import Recognition, Transcript


class PackageQwen:
    """A `Qwen`, as `QwenBatch` wants one."""

    end_tokens: Sequence[int] = END_TOKENS

    def __init__(self, asr: Any, decoder: Decoder, options: QwenOptions) -> None:
        self._asr = asr
        self._decoder = decoder
        self._thinker = asr.model.thinker
        self.tokenizer = asr.processor.tokenizer
        self.text_model = self._thinker.model
        self.output_layer = self._thinker.lm_head
        self.token_limit = options.max_new_tokens
        can_confirm = is_plain_greedy(self._thinker.generation_config) and not options.timestamps
        self.safe_margin = SAFE_MARGIN[options.dtype] if can_confirm else None

    def embed_prompts(self, requests: Sequence[Request]) -> list[torch.Tensor]:
        inputs = self._asr.processor(
            text=[self._asr._build_text_prompt(request.context, NAMES.get(request.language)) for request in requests],
            audio=utils.normalize_audios([(request.samples, RATE) for request in requests]),
            return_tensors="pt",
            padding=True,
        )
        inputs = inputs.to(self._thinker.device).to(self._thinker.dtype)
        audio = self._thinker.get_audio_features(inputs["input_features"], inputs["feature_attention_mask"])
        embedding = self._thinker.get_input_embeddings()
        return prompts_with_audio(inputs, audio, embedding=embedding, audio_token=self._thinker.config.audio_token_id)

    def parse(self, request: Request, tokens: Sequence[int]) -> Transcript:
        unparsed = self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        language, text = utils.parse_asr_output(unparsed, NAMES.get(request.language))
        return Transcript(text, detected_language(request, language), flags_of([unparsed], ended=True))

    def decode(self, requests: Sequence[Request]) -> list[Recognition]:
        return self._decoder.decode(requests)
