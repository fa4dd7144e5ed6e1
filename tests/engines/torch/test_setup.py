"""What the engines that run a torch model decide before they import torch."""

import json
from types import SimpleNamespace

import pytest

from asrsnap.engines.registry import make_engine
from asrsnap.engines.torch.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.engines.torch.confirming import is_plain_greedy
from asrsnap.errors import AsrsnapError
from asrsnap.settings import Model

FIRST_RELEASE = {"timestamps": False, "language": None, "context": "{context}", "seed": 0, "runs": 1,
                 "dtype": "float32", "attention": "sdpa", "batch_size": 8}  # fmt: skip
PACKAGE_QWEN = {"model_type": "qwen3_asr", "thinker_config": {}}
NATIVE_QWEN = {"model_type": "qwen3_asr", "audio_config": {}}


@pytest.fixture
def engine_for(tmp_path):
    (tmp_path / "model").mkdir()
    return lambda engine, **options: make_engine(
        "main", Model(engine=engine, source="model", options=options), tmp_path
    )


def test_the_default_options_are_recorded_as_the_first_release_recorded_them(engine_for):
    transformers = {"max_new_tokens": None, "num_beams": 1, "temperature": 0.0, "generate": {}}
    qwen = {"max_new_tokens": 512, "backend": "transformers", "vllm": {}, "aligner": "Qwen/Qwen3-ForcedAligner-0.6B",
            "aligner_revision": None}  # fmt: skip
    assert engine_for("transformers").options.recorded() == FIRST_RELEASE | transformers
    assert engine_for("qwen").options.recorded() == FIRST_RELEASE | qwen


def test_vllms_own_dtype_is_not_recorded_as_float32(engine_for):
    assert engine_for("qwen", backend="vllm").options.recorded()["dtype"] == "auto"
    assert engine_for("qwen", backend="vllm", dtype="float32").options.recorded()["dtype"] == "float32"


@pytest.mark.parametrize(
    ("engine", "options", "confirms", "scores"),
    [
        ("transformers", {}, True, True),
        ("transformers", {"num_beams": 2}, False, True),
        ("transformers", {"timestamps": True}, False, True),
        ("qwen", {}, True, True),
        ("qwen", {"timestamps": True}, False, True),
        ("qwen", {"backend": "vllm", "live": True}, False, False),
    ],
)
def test_what_an_engine_offers(engine_for, engine, options, confirms, scores):
    made = engine_for(engine, **options)
    assert made.confirms == confirms
    assert made.scores == scores


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vllm": {"max_model_len": 100}}, "options.vllm: these apply only with `backend: vllm`"),
        ({"live": True}, "options.live: .* Add `backend: vllm`"),
        ({"dtype": "auto"}, "options.dtype: .* Name a dtype"),
        ({"backend": "vllm", "live": True, "timestamps": True}, "options.timestamps: .* no word times"),
    ],
)
def test_qwen_options_that_do_not_go_together(engine_for, options, message):
    with pytest.raises(AsrsnapError, match=message):
        engine_for("qwen", **options)


@pytest.mark.parametrize(
    ("engine", "files", "advice"),
    [
        ("transformers", {"adapter_config.json": {}}, "merge_and_unload"),
        ("qwen", {"adapter_config.json": {}, "config.json": PACKAGE_QWEN}, "merge_and_unload"),
        ("transformers", {}, "has no config.json"),
        ("transformers", {"config.json": PACKAGE_QWEN}, "Set `engine: qwen`"),
        ("qwen", {"config.json": NATIVE_QWEN}, "Set `engine: transformers`"),
        ("qwen", {"config.json": {"model_type": "whisper"}}, "set `engine: transformers`"),
    ],
)
def test_a_checkpoint_that_the_engine_cannot_run_gets_advice(engine_for, tmp_path, engine, files, advice):
    for name, content in files.items():
        (tmp_path / "model" / name).write_text(json.dumps(content))
    with pytest.raises(UnusableCheckpoint, match=advice):
        engine_for(engine).make_recognizer("cpu")


def test_weights_behind_a_linked_folder_are_part_of_the_fingerprint(tmp_path):
    for name in ("model", "store"):
        (tmp_path / name).mkdir()
    (tmp_path / "model/shards").symlink_to(tmp_path / "store")
    checkpoint = Checkpoint(source="model", revision=None, root=tmp_path, place="here")
    fingerprints = set()
    for weights in ("one", "two"):
        (tmp_path / "store/model.safetensors").write_text(weights)
        fingerprints.add(checkpoint.fingerprint(lambda path: path.read_text(), online=False))
    assert len(fingerprints) == 2


@pytest.mark.parametrize("source", ["../no/such/folder", "~models/whisper"])
def test_a_source_that_is_neither_a_folder_nor_a_hub_id(tmp_path, source):
    with pytest.raises(AsrsnapError, match="neither a folder nor a hub id"):
        Checkpoint(source=source, revision=None, root=tmp_path, place="here").folder()


def test_a_hub_model_with_no_config_is_taken_for_an_adapter(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")

    def download(*arguments, **keywords):
        raise hub.errors.EntryNotFoundError("404")

    monkeypatch.setattr(hub, "hf_hub_download", download, raising=False)
    with pytest.raises(AsrsnapError, match="merge_and_unload"):
        Checkpoint(source="owner/lora", revision=None, root=tmp_path, place="here").folder()


@pytest.mark.parametrize(
    ("settings", "plain"),
    [({"top_k": 5, "num_beams": 1}, True), ({"repetition_penalty": 1.2}, False), ({"not_yet_invented": 1}, False)],
)
def test_only_known_generation_settings_allow_confirming(settings, plain):
    assert is_plain_greedy(SimpleNamespace(to_diff_dict=lambda: settings)) is plain
