"""Which column of a table holds the references, and which the transcripts. One file often has both."""

from collections.abc import Collection
from enum import Enum, auto

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted

_REFERENCES = ("reference", "ref", "ref_text", "reference_text", "ground_truth", "target_text")
# Tools use these for either side.
_EITHER = ("transcript", "transcription")
# A prediction's column is named with one of the first words, and perhaps some of the second: `pred_text`, `asr_output`.
_PREDICTION_NOUNS = {
    "pred", "preds", "prediction", "predictions", "hyp", "hyps", "hypo", "hypothesis", "hypotheses", "asr", "stt",
    "output",
}  # fmt: skip
_PREDICTION_WORDS = {*_PREDICTION_NOUNS, "predict", "predicted", "recognized", "recognised", "decoded", "generated"}
_TEXT_WORDS = {"text", "txt", "str", "sentence", *_EITHER}
_FILLER_WORDS = {*_TEXT_WORDS, "model", "result", "raw"}


class Side(Enum):
    REFERENCE = auto()
    TRANSCRIPT = auto()


def is_prediction(column: str) -> bool:
    words = set(_words_of(column))
    return not words.isdisjoint(_PREDICTION_WORDS) and words <= _PREDICTION_WORDS | _FILLER_WORDS


def _may_be_prediction(column: str) -> bool:
    """True for `whisper_prediction` and `pred_text_normalized`, and not for `pred_language` or `output_path`."""
    words = _words_of(column)
    names_a_predicted_text = not _PREDICTION_WORDS.isdisjoint(words) and not _TEXT_WORDS.isdisjoint(words)
    return names_a_predicted_text or words[-1] in _PREDICTION_NOUNS


def _words_of(column: str) -> list[str]:
    return column.replace("-", "_").split("_")


def holds_text(column: str) -> bool:
    is_well_known = column in ("text", "sentence", *_EITHER, *_REFERENCES)
    return is_well_known or is_prediction(column) or _may_be_prediction(column)


def text_column(columns: Collection[str], side: Side, place: str) -> str:
    """The column to read. Where that is in doubt it is an error, since the wrong one would score as perfect."""
    if side is Side.REFERENCE:
        choices = [name for name in (*_REFERENCES, "text", "sentence", *_EITHER) if name in columns][:1]
    else:
        choices = _transcript_columns(columns)
    if len(choices) > 1:
        names = " or ".join(map(quoted, choices))
        raise AsrsnapError(
            f'{place}: the transcripts may be in {names}. Name theirs "pred_text", and no other like it.'
        )
    if not choices:
        raise AsrsnapError(f'{place}: there is no "text" with the {side.name.lower()}s.')
    return choices[0]


def _transcript_columns(columns: Collection[str]) -> list[str]:
    predictions = [name for name in columns if is_prediction(name)]
    if predictions:
        return predictions
    neutral = [name for name in ("text", *_EITHER) if name in columns]
    if not neutral and "sentence" in columns:
        neutral = ["sentence"]
    return neutral + [name for name in columns if _may_be_prediction(name)]
