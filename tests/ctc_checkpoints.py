"""Tiny, untrained checkpoints of real CTC architectures. What they write is nonsense, but repeatable."""

import json

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

LETTERS = {"eng": "abc", "fra": "éèàç", "srp-script_latin": "šž", "srp-script_cyrillic": "шж"}
_ENGLISH_TOKENS = 8
_LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
_FROM_SAMPLES = _LAYERS | {"conv_dim": [4] * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}


def vocabulary(letters):
    return {token: place for place, token in enumerate(["<pad>", "|", "<s>", "</s>", "<unk>", *letters])}


def make_wav2vec2(folder, model_type="wav2vec2"):
    """Or another architecture that is configured like it, such as wavlm."""
    config = transformers.AutoConfig.for_model(model_type, vocab_size=_ENGLISH_TOKENS, **_FROM_SAMPLES)
    return _save(folder, config, transformers.Wav2Vec2FeatureExtractor(), _letter_tokenizer(folder))


def make_w2v_bert(folder):
    config = transformers.Wav2Vec2BertConfig(vocab_size=_ENGLISH_TOKENS, **_LAYERS)
    return _save(folder, config, transformers.SeamlessM4TFeatureExtractor(), _letter_tokenizer(folder))


def make_parakeet(folder):
    pieces = ["<unk>", "▁a", "▁b", "c", "<pad>"]
    core = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer_class = getattr(transformers, "ParakeetTokenizer", None) or transformers.ParakeetTokenizerFast
    tokenizer = tokenizer_class(tokenizer_object=core, pad_token="<pad>", unk_token="<unk>")
    encoder = _LAYERS | {"subsampling_conv_channels": 4, "initializer_range": 0.5}
    config = transformers.ParakeetCTCConfig(vocab_size=5, pad_token_id=4, encoder_config=encoder)
    return _save(folder, config, transformers.ParakeetFeatureExtractor(), tokenizer)


def make_mms(folder):
    """English, with an adapter file for each language of LETTERS."""
    shape = _FROM_SAMPLES | {"adapter_attn_dim": 4, "do_stable_layer_norm": True}
    for seed, (target, letters) in enumerate(LETTERS.items()):
        torch.manual_seed(seed)
        config = transformers.Wav2Vec2Config(vocab_size=len(vocabulary(letters)), **shape)
        adapter = _spell_words(transformers.Wav2Vec2ForCTC(config))._get_adapters()
        save_file({name: weight.detach() for name, weight in adapter.items()}, folder / f"adapter.{target}.safetensors")
    nested = {target: vocabulary(letters) for target, letters in LETTERS.items()}
    tokenizer = _letter_tokenizer(folder, nested, target_lang="eng")
    config = transformers.Wav2Vec2Config(vocab_size=_ENGLISH_TOKENS, **shape)
    return _save(folder, config, transformers.Wav2Vec2FeatureExtractor(), tokenizer)


def _letter_tokenizer(folder, tokens=None, **settings):
    (folder / "vocab.json").write_text(json.dumps(tokens or vocabulary(LETTERS["eng"])))
    return transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"), **settings)


def _spell_words(model):
    """Rule out the special tokens, and favour the delimiter, so that there are many words of letters."""
    model.lm_head.bias.data[2:5] = -100
    model.lm_head.weight.data[1] = -model.lm_head.weight.data[0]
    return model


def _save(folder, config, feature_extractor, tokenizer):
    torch.manual_seed(0)
    model = transformers.AutoModelForCTC.from_config(config)
    if hasattr(model, "lm_head"):
        _spell_words(model)
    for part in (model, feature_extractor, tokenizer):
        part.save_pretrained(folder)
    return folder
