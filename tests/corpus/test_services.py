"""The JSON of services and programs. Each reply is cut down to the fields that its maker documents for a transcript."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.corpus.services import ReportedError, transcript_of
from asrsnap.errors import AsrsnapError

# In every reply, one person says "Bonjour, Anne." and another answers "Oui."
SAID = [("Bonjour,", 0.5, 1, 0), ("Anne.", 1, 1.5, 0), ("Oui.", 3, 3.5, 1)]
TEXT = "Bonjour, Anne. Oui."
PHRASES = [("Bonjour, Anne.", SAID[:2], 0), ("Oui.", SAID[2:], 1)]


def bare(word):
    return word.strip(",.").lower()


def deepgram_channel(said, **fields):
    words = [{"word": bare(w), "punctuated_word": w, "start": a, "end": b} for w, a, b, _ in said]
    words = [word | dict.fromkeys(fields, one[3]) for word, one in zip(words, said, strict=True)]
    best = {"transcript": " ".join(word for word, *_ in said), "words": words}
    return {"detected_language": "fr", "alternatives": [best]}


def elevenlabs_channel(said):
    words = [{"text": w, "start": a, "end": b, "type": "word", "speaker_id": f"speaker_{n}"} for w, a, b, n in said]
    spaced = [one for word in words for one in (word, word | {"text": " ", "type": "spacing"})]
    return {"language_code": "fra", "text": " ".join(word for word, *_ in said), "words": spaced[:-1]}


def aws_items(said, **fields):
    items = [
        {"type": "pronunciation", "start_time": str(a), "end_time": str(b), "alternatives": [{"content": bare(w)}]}
        | {key: f"{prefix}{n}" for key, prefix in fields.items()}
        for w, a, b, n in said
    ]
    return [*items, {"type": "punctuation", "alternatives": [{"content": "."}]}]


def aws(**results):
    return {
        "status": "COMPLETED",
        "results": {"transcripts": [{"transcript": TEXT}], "language_code": "fr-FR"} | results,
    }


def google_result(text, said, names=("startTime", "endTime"), label=None, **fields):
    words = [
        {"word": w, names[0]: f"{a}s", names[1]: f"{b}s"} | ({label: n + 1} if label else {}) for w, a, b, n in said
    ]
    return {"alternatives": [{"transcript": text, "words": words}], "languageCode": "fr-fr"} | fields


GOOGLE_V2 = {"results": [google_result(TEXT, SAID, ("start_offset", "end_offset"), "speaker_label")]}
REPLIES = {
    "words with speakers": {
        "text": TEXT,
        "language": "French",
        "words": [{"word": bare(w), "start": a, "end": b, "speaker": n} for w, a, b, n in SAID],
    },
    "WhisperX": {
        "language": "fr",
        "segments": [
            {"text": f" {text}", "speaker": n, "words": [{"word": w, "start": a, "end": b} for w, a, b, _ in said]}
            for text, said, n in PHRASES
        ],
    },
    "whisper.cpp": {
        "result": {"language": "fr"},
        "transcription": [
            {
                "text": f" {text}",
                "speaker": str(n),
                "tokens": [{"text": "[_BEG_]", "offsets": {"from": 0, "to": 0}}]
                + [
                    {"text": token, "offsets": {"from": a * 1000, "to": b * 1000}}
                    for w, a, b, _ in said
                    for token in (f" {w[:2]}", w[2:])
                ],
            }
            for text, said, n in PHRASES
        ],
    },
    "AssemblyAI": {
        "status": "completed",
        "audio_url": "a.wav",
        "language_code": "fr",
        "text": TEXT,
        "words": [{"text": w, "start": a * 1000, "end": b * 1000, "speaker": "AB"[n]} for w, a, b, n in SAID],
    },
    "Deepgram": {"results": {"channels": [deepgram_channel(SAID, speaker=True)]}},
    "Deepgram, two channels": {"results": {"channels": [deepgram_channel(SAID[2:]), deepgram_channel(SAID[:2])]}},
    "Deepgram, a copied channel": {"results": {"channels": [deepgram_channel(SAID, speaker=True)] * 2}},
    "ElevenLabs": elevenlabs_channel(SAID),
    "ElevenLabs, two channels": {"transcripts": [elevenlabs_channel(SAID[2:]), elevenlabs_channel(SAID[:2])]},
    "AWS": aws(items=aws_items(SAID, speaker_label="spk_")),
    "AWS, an older job": aws(
        items=aws_items(SAID),
        speaker_labels={"segments": [{"speaker_label": n, "items": aws_items(said)[:-1]} for _, said, n in PHRASES]},
    ),
    "AWS, two channels": aws(
        channel_labels={"channels": [{"channel_label": f"ch_{n}", "items": aws_items(said)} for _, said, n in PHRASES]}
    ),
    "Google v1": {
        "results": [
            *(google_result(text, said) for text, said, _ in PHRASES),
            google_result("", SAID, label="speakerTag"),
        ]
    },
    "Google, two channels": {
        "results": [google_result(text, said, channelTag=n + 1) for text, said, n in PHRASES[::-1]]
    },
    "Google v2": GOOGLE_V2,
    "Google, a batch": {
        "done": True,
        "response": {
            "results": {"gs://a.wav": {"inlineResult": {"transcript": GOOGLE_V2}}},
            "totalBilledDuration": "4s",
        },
    },
    "Azure, fast": {
        "combinedPhrases": [{"text": TEXT}],
        "phrases": [
            {
                "text": text,
                "speaker": n,
                "locale": "fr-FR",
                "words": [
                    {"text": w, "offsetMilliseconds": a * 1000, "durationMilliseconds": 500} for w, a, *_ in said
                ],
            }
            for text, said, n in PHRASES
        ],
    },
    "Azure, a batch of two channels": {
        "combinedRecognizedPhrases": [{"channel": n, "display": text} for text, _, n in PHRASES],
        "recognizedPhrases": [
            {
                "recognitionStatus": "Success",
                "channel": n,
                "locale": "fr-FR",
                "nBest": [
                    {
                        "display": text,
                        "words": [
                            {"word": bare(w), "offsetInTicks": a * 1e7, "durationInTicks": 5e6} for w, a, *_ in said
                        ],
                    }
                ],
            }
            for text, said, n in PHRASES[::-1]
        ],
    },
}


@pytest.mark.parametrize("layout", REPLIES)
def test_every_layout_gives_the_text_the_language_the_times_and_the_turns(layout):
    transcript = transcript_of(REPLIES[layout])
    assert transcript.text.strip() == TEXT
    assert transcript.language == "fr"
    assert [(bare(word), start, end) for word, start, end in transcript.words] == [
        (bare(w), a, b) for w, a, b, _ in SAID
    ]
    assert [turn.text for turn in transcript.turns] == ["Bonjour, Anne.", "Oui."]


def test_assemblyai_counts_in_milliseconds_without_its_audios_address_too():
    reply = {key: value for key, value in REPLIES["AssemblyAI"].items() if key != "audio_url"} | {"id": "job"}
    assert transcript_of(reply).words[0] == ("Bonjour,", 0.5, 1)


def test_googles_first_result_may_be_empty():
    assert transcript_of({"results": [{"languageCode": "fr-fr"}, google_result("Oui.", [])]}).text == "Oui."


def test_openai_may_list_the_languages():
    assert transcript_of({"text": "Oui.", "languages": [{"code": "fr"}]}).language == "fr"


def test_azures_short_audio():
    best = {"Display": "Oui.", "Words": [{"Word": "oui", "Offset": 5_000_000, "Duration": 5_000_000}]}
    assert transcript_of({"RecognitionStatus": "Success", "DisplayText": "Oui."}).text == "Oui."
    assert transcript_of({"RecognitionStatus": "Success", "NBest": [best]}).words == (("oui", 0.5, 1),)


def test_openais_labels_are_not_part_of_the_text():
    segments = [{"speaker": "agent", "text": "Hello."}, {"speaker": "A", "text": "Hi."}]
    transcript = transcript_of({"text": "Agent: Hello.\nA: Hi.", "segments": segments})
    assert transcript.text == "Hello. Hi."
    assert transcript.turns == (("agent", "Hello."), ("A", "Hi."))


def test_channels_take_turns_by_phrase_and_not_by_word():
    first = [("Send", 0, 1, 0), ("it", 1, 2, 0), ("Thanks", 5, 6, 0)]
    second = [("Yes", 0.5, 1.5, 0), ("sir", 1.5, 2.5, 0)]
    reply = {"results": {"channels": [deepgram_channel(first), deepgram_channel(second)]}}
    assert transcript_of(reply).text == "Send it Yes sir Thanks"


def test_words_need_no_times_to_have_speakers():
    words = [{"word": word, "speaker": who} for word, who in zip("你好再见", "AABB", strict=True)]
    transcript = transcript_of({"text": "你好。再见！", "words": words})
    assert transcript.turns == (("A", "你好。"), ("B", "再见！"))


def test_segments_of_another_kind_do_no_harm_beside_a_text():
    assert transcript_of({"text": "yes", "segments": [["Segment"]]}).text == "yes"


@pytest.mark.parametrize(
    "reply",
    [
        {"text": "", "segments": []},
        {"result": {"language": "en"}, "transcription": []},
        {"status": "completed", "audio_url": "a.wav", "text": None, "words": None},
        {"results": {"channels": [deepgram_channel([])]}},
        elevenlabs_channel([]),
        aws(transcripts=[{"transcript": ""}], items=[], speaker_labels=None),
        {"totalBilledTime": "3s", "requestId": "1"},
        {"metadata": {"totalBilledDuration": "3s"}},
        {"results": [{"alternatives": [{}], "resultEndTime": "3s"}]},
        {"combinedPhrases": [{"text": ""}], "phrases": []},
        {"combinedRecognizedPhrases": [], "recognizedPhrases": []},
        {"RecognitionStatus": "InitialSilenceTimeout"},
    ],
)
def test_no_speech_is_an_empty_transcript(reply):
    assert transcript_of(reply).text == ""


@pytest.mark.parametrize(
    ("reply", "report"),
    [
        ({"text": "", "error": "too long"}, "too long"),
        ({"text": "", "status": "failed", "message": "no quota"}, "no quota"),
        ({"text": "", "status": "processing"}, "processing"),
        ({"text": "", "success": False}, "its status"),
        ({"text": "", "errors": [{"message": "busy"}]}, "busy"),
        ({"segments": [{"text": "", "error": "busy"}]}, "busy"),
        ({"error": {"code": 3, "message": "bad audio"}}, "bad audio"),
        ({"status": "error", "audio_url": "a.wav", "text": None, "error": "no download"}, "no download"),
        ({"status": "queued", "audio_url": "a.wav", "text": None}, "queued"),
        ({"err_code": "Bad Request", "err_msg": "corrupt data"}, "corrupt data"),
        ({"detail": {"status": "quota_exceeded"}}, "quota_exceeded"),
        (aws() | {"status": "FAILED"}, "FAILED"),
        ({"name": "1", "metadata": {"@type": "type.googleapis.com/google.cloud.speech.v1.Metadata"}}, "not done"),
        ({"results": {"gs://a.wav": {"error": {"message": "gone"}}}, "totalBilledDuration": "0s"}, "gone"),
        ({"results": {"gs://a.wav": {"uri": "gs://a.json"}}, "totalBilledDuration": "3s"}, "Cloud Storage"),
        ({"code": "InvalidRequest", "message": "no audio"}, "no audio"),
        ({"combinedRecognizedPhrases": [], "recognizedPhrases": [{"recognitionStatus": "Failure"}]}, "Failure"),
        ({"RecognitionStatus": "Error"}, "Error"),
    ],
)
def test_a_reported_error_is_never_a_transcript(reply, report):
    with pytest.raises(ReportedError, match=report):
        transcript_of(reply)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"monologues": []}, '"monologues" has no known layout. Known are {"text": ...} and those of Whisper, '),
        ({"segments": [{"sentence": "yes"}]}, "'text' is missing"),
        ({"text": "yes", "words": [{"word": "yes", "from": 0}]}, '"words" should be a list of'),
        ({"text": "yes", "words": [{"word": "yes", "start": 0, "end": "nan"}]}, "times are 0.0 and nan"),
        ({"text": "yes", "language": "\ud83d"}, "is not valid Unicode"),
        ({"results": {"channels": [{}]}}, "'alternatives' is missing"),
    ],
)
def test_what_cannot_be_read_is_refused(reply, message):
    with pytest.raises(AsrsnapError, match=re.escape(message)):
        transcript_of(reply)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["Yes,", "“no”", "¿Qué?", "2.5", "你", "it's"]), st.sampled_from("AB"))))
def test_the_turns_hold_the_whole_text_and_nothing_else(said):
    text = " ".join(word for word, _ in said)
    words = [{"word": re.sub(r"\W", "", word).lower(), "speaker": who} for word, who in said]
    turns = transcript_of({"text": text, "words": words}).turns or ()
    assert [(word, turn.speaker) for turn in turns for word in turn.text.split()] == said
