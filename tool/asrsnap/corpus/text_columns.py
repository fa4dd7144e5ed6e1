"""Which column of a table holds the references, and which the transcripts. One file often has both."""

from collections.abc import Collection
from enum import Enum, auto

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted

_REFERENCES = ("reference", "ref", "ref_text", "reference_text", "ground_truth", "target_text")
# Tools use these for either side.
_EITHER = ("transcript", "transcription")
# A prediction's column is named with one of the first words, and perhaps some of the second: `pred_text`, `asr_output`.
_PREDICTION_WORDS = {
    "pred", "preds", "predict", "predicted", "prediction", "predictions", "hyp", "hyps", "hypo", "hypothesis",
    "hypotheses", "asr", "stt", "recognized", "recognised", "decoded", "generated", "output",
}  # fmt: skip
_FILLER_WORDS = {"text", "txt", "str", "sentence", "model", "result", "raw", *_EITHER}


class Side(Enum):
    REFERENCE = auto()
    TRANSCRIPT = auto()


def is_prediction(column: str) -> bool:
    words = set(column.replace("-", "_").split("_"))
    return not words.isdisjoint(_PREDICTION_WORDS) and words <= _PREDICTION_WORDS | _FILLER_WORDS


def holds_text(column: str) -> bool:
    return column in ("text", "sentence", *_EITHER, *_REFERENCES) or is_prediction(column)


def text_column(columns: Collection[str], side: Side, place: str) -> str:
    """The column to read. Where that is in doubt it is an error, since the wrong one would score as perfect."""
    if side is Side.REFERENCE:
        choices = [name for name in (*_REFERENCES, "text", "sentence", *_EITHER) if name in columns][:1]
    else:
        predictions = [name for name in columns if is_prediction(name)]
        neutral = [name for name in ("text", *_EITHER) if name in columns]
        choices = predictions or neutral or [name for name in columns if name == "sentence"]
    if len(choices) > 1:
        names = " or ".join(map(quoted, choices))
        raise AsrsnapError(
            f'{place}: the transcripts may be in {names}. Name theirs "pred_text", and no other like it.'
        )
    if not choices:
        raise AsrsnapError(f'{place}: there is no "text" with the {side.name.lower()}s.')
    return choices[0]
