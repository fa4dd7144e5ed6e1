"""A model that samples, and word times."""


def test_a_model_that_samples_is_run_several_times(quick):
    quick.listening(["yes"], runs=10).accept()
    for wrong, status in ((2, 0), (3, 1)):
        quick.hears([["no"] * wrong + ["yes"] * (10 - wrong)])
        quick("asrsnap run")
        output = quick("pytest", status)
    assert "7 of 10, where the gate allows 8 or more" in output


def test_word_times_from_a_file(quick):
    def spoken(delay):
        words = [{"word": word, "start": at + delay, "end": at + delay + 0.5} for at, word in enumerate("abc")]
        return {"a": {"text": "a b c", "words": words}}

    quick.from_files({"a": "a b c"}).params(
        {"main": {"engine": "file", "source": "main.jsonl", "options": {"timestamps": True}}}
    )
    quick.say(spoken(delay=0))
    assert (
        quick.accept()
        .read("snapshots/main/a.snap")
        .endswith('times:\n  0.00 0.50 "a"\n  1.00 1.50 "b"\n  2.00 2.50 "c"\n')
    )
    quick.say(spoken(delay=0.2))
    quick("asrsnap run")
    assert "words are steadily late: +0.20 s, where the gate allows 0.1 s" in quick("pytest", status=1)
