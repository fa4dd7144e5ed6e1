"""The `command` engine, with small real programs."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from asrsnap.engines import command
from projects import write_tone

pytestmark = pytest.mark.skipif(os.name == "nt", reason="POSIX programs")

# Each program starts with this. A clip's first sample is its number.
PREAMBLE = """
import json, os, sys, time, wave

def number(path):
    with wave.open(path) as audio:
        assert audio.getparams()[:3] == (1, 2, 16000)
        return int.from_bytes(audio.readframes(1), "little")

print(file=open("../starts", "a"))
"""
ROWS = "rows = [json.loads(line) for line in open(sys.argv[1])]\n"


def with_program(project, words, code, *, clips, **options):
    project.listening(["a tone"] * clips).write("program.py", PREAMBLE + code)
    project.params({"main": {"engine": "command", "source": f"python -S program.py {words}", "options": options}})
    return project


def results(project):
    return [row.get("text", row.get("error")) for row in project.record().values()]


def starts(project):
    return len(project.read("../starts"))


def test_standard_output_is_the_transcript(quick):
    code = "print('loading', file=sys.stderr)\nprint(' ', number(sys.argv[1]), *sys.argv[2:], end='\\r\\n')"
    with_program(quick, "{audio} {language} {seed} {context}", code, clips=1, language="clip", seed=4)
    context = "né; touch typed $(touch typed) {audio}"
    quick.clips([{"id": "c1", "audio": "c1.wav", "language": "French", "context": context}])
    quick("asrsnap run")
    assert results(quick) == [f"1 fr 4 {context}"]
    assert not (quick.root / "typed").exists()
    assert not list((quick.root / ".asrsnap/scratch").iterdir())


FAILS_IN_MANY_WAYS = """
clip = number(sys.argv[1])
print("half a transcript")
if clip == 1:
    sys.exit("noise " * 5000 + "\\x1b[2J no luck")
if clip == 2:
    os.kill(os.getpid(), 9)
if clip == 3:
    time.sleep(600)
while clip == 4:
    print("again " * 10_000)
if clip == 5 and not os.fork():
    time.sleep(600)  # a child that is left behind, holding the pipes
"""


def test_a_crash_or_a_hang_fails_its_clip_alone(quick, monkeypatch):
    monkeypatch.setattr(command, "MAX_CLIP_OUTPUT_BYTES", 2**20)
    with_program(quick, "{audio}", FAILS_IN_MANY_WAYS, clips=5, timeout=3)("asrsnap run", status=2)
    failed, killed, hung, endless, fine = results(quick)
    assert failed.startswith("the program ended with exit status 1")
    assert failed.endswith("\\u001b[2J no luck")
    assert len(failed) < 600
    assert "signal SIGKILL" in killed
    assert "no answer in 3 s" in hung
    assert "over the limit of 1 MB" in endless
    assert fine == "half a transcript"


def test_a_program_that_prints_nothing_at_all_is_an_error(quick):
    with_program(quick, "{audio}", "print('unknown flag -x', file=sys.stderr)", clips=2)
    for _ in range(2):
        output = quick("asrsnap run", status=2)
        assert "printed no transcript for any clip" in output
        assert "unknown flag -x" in output
    with_program(quick, "{audio}", "print('yes' * (number(sys.argv[1]) - 1))", clips=2)("asrsnap run")
    assert results(quick) == ["", "yes"]


GIVES_UP_ON_THE_FIRST = """
if number(sys.argv[1]) == 1:
    print(sys.argv[2], *["usage: hear [options]"] * int(sys.argv[3]), sep="\\n", file=sys.stderr)
else:
    print("a tone")
"""


def test_no_text_and_a_reported_error_fail_a_clip_unless_it_is_silent(quick):
    with_program(quick, "{audio} 'error: unknown language' 500", GIVES_UP_ON_THE_FIRST, clips=2)
    assert "c1: the program printed no transcript, and reported: error: unknown" in quick("asrsnap run", status=2)
    quick.write("clips.csv", "id,audio,text\nc1,c1.wav,<silence>\nc2,c2.wav,a tone\n")
    assert "unknown" not in quick("asrsnap run")


def test_whatever_else_a_program_says_of_speech_that_it_gave_no_text_for_is_shown(quick):
    with_program(quick, "{audio} 'too short' 0", GIVES_UP_ON_THE_FIRST, clips=2)
    assert "c1: too short" in quick("asrsnap run")


@pytest.mark.parametrize(("name", "codes"), [("whisper-cli", "tl no jw auto en"), ("other-cli", "fil nb jv - en")])
def test_whisper_cli_is_given_the_codes_that_it_knows(quick, name, codes):
    quick.listening(["a"]).write(name, 'echo "${1:--}"')
    languages = ["fil", "nb", "jv", "", "en"]
    quick.clips([{"id": f"in-{code or 'none'}", "audio": "c1.wav", "language": code} for code in languages])
    source = f"sh {name} {{language}} {{audio}}"
    quick.params({"main": {"engine": "command", "source": source, "options": {"language": "clip"}}})
    quick("asrsnap run")
    assert results(quick) == codes.split()


def test_subtitles_that_a_program_prints_are_read(quick):
    with_program(quick, "{audio}", r"print('WEBVTT\n\n00:00.000 --> 00:01.000\n<v Ann>Salt &amp; pepper')", clips=1)
    quick("asrsnap run")
    assert results(quick) == ["Salt & pepper"]


def test_json_output_and_the_original_file(quick):
    words = "[{'word': 'a', 'start': 0, 'end': 0.1}]"
    code = f"name = os.path.basename(sys.argv[1])\nanswer = {{'text': name, 'language': 'English', 'words': {words}}}\n"
    code += "print('Usage: hear' if name == 'c1.wav' else json.dumps(answer, indent=2))"
    with_program(quick, "{audio}", code, clips=1, output="json", audio="original", timestamps=True)
    write_tone(quick.root / "corpus/call.flac", rate=8000)
    rows = [{"id": "whole", "audio": "call.flac"}, {"id": "part", "audio": "call.flac", "end": 0.2}]
    quick.clips([*rows, {"id": "c1", "audio": "c1.wav"}])
    quick("asrsnap run", status=2)
    assert results(quick) == ["call.flac", "clip.wav", 'the program printed "Usage: hear", not a JSON object']
    assert quick.record()["whole"]["language"] == "en"
    assert quick.record()["whole"]["words"] == [["a", 0, 0.1]]


ANSWERS_ALL = f"""{ROWS}
print("a line of its log")
for row in reversed(rows):
    print(json.dumps({{"id": row["id"], "text": f"tone {{number(row['audio'])}}"}}))
"""


def test_a_manifest_has_only_the_clips_that_are_not_cached(quick):
    with_program(quick, "{manifest}", ANSWERS_ALL, clips=3, cache=True)
    quick("asrsnap run")
    quick("asrsnap run")
    assert results(quick) == ["tone 1", "tone 2", "tone 3"]
    assert starts(quick) == 1
    write_tone(quick.root / "corpus/c2.wav", number=9)
    (quick.root / "corpus/c3.wav").write_text("not a sound")
    assert "1 transcribed, 1 from the cache, 1 failed" in quick("asrsnap run", status=2)
    assert results(quick)[:2] == ["tone 1", "tone 9"]
    assert starts(quick) == 2


@pytest.mark.parametrize(("arguments", "options"), [("--workers 2", {}), ("", {"runs": 2})])
def test_a_manifest_for_each_worker_and_each_seed(quick, arguments, options):
    with_program(quick, "{manifest}", ANSWERS_ALL, clips=4, **options)(f"asrsnap run {arguments}")
    assert results(quick) == ["tone 1", "tone 2", "tone 3", "tone 4"]
    assert starts(quick) == 2


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("print('c2\\tyes')", 'no {"id", "text"} for this clip (it printed "c2\\tyes")'),
        ("print(json.dumps({'id': 'c2', 'error': 'too long'}))", "the program reported: too long"),
    ],
)
def test_a_program_that_ends_well_fails_only_the_clips_that_it_did_not_transcribe(quick, ending, reason):
    first = "print(json.dumps({'id': 'c1', 'text': 'yes'}))\n"
    with_program(quick, "{manifest}", first + ending, clips=2, cache=True)("asrsnap run", status=2)
    assert results(quick)[0] == "yes"
    assert reason in results(quick)[1]
    quick.clips([{"id": "c1", "audio": "c1.wav"}])
    assert "1 from the cache" in quick("asrsnap run")


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("sys.exit('the weights did not load')", "exit status 1. Its standard error ends: the weights did not load"),
        ("while True: print('waiting'); time.sleep(0.1)", "no answer in 3 s"),
        ("print(json.dumps({'id': 'c1', 'text': 'no'}))", 'printed the id "c1" twice'),
    ],
)
def test_a_program_that_goes_wrong_after_its_answers_leaves_none_in_the_cache(quick, ending, reason):
    answer = "print(json.dumps({'id': 'c1', 'text': 'yes'}))\n"
    with_program(quick, "{manifest}", answer + ending, clips=1, timeout=3, cache=True)
    assert reason in quick("asrsnap run", status=2)
    assert reason in quick("asrsnap run", status=2)


def test_a_program_that_always_hangs_stops_the_run(quick):
    with_program(quick, "{audio}", "time.sleep(600)", clips=20, timeout=0.3)
    assert "hung on 3 clips in a row" in quick("asrsnap run", status=2)


def test_bytes_that_are_not_utf8_fail_their_clip(quick):
    with_program(quick, "{audio}", "sys.stdout.buffer.write(b'caf\\xe9')", clips=1)
    assert "c1: its transcript is not valid Unicode" in quick("asrsnap run", status=2)


def test_a_file_that_the_program_finds_by_itself_is_never_missed(quick):
    subprocess.run(["git", "init", "-q"], cwd=quick.root, check=True)
    with_program(quick, "{audio}", "print(open('weights.bin').read())", clips=1).write("weights.bin", "a tone")
    assert "Not cached, since asrsnap cannot see all that it reads" in quick("asrsnap run")
    quick("pytest --snapshot-update")
    quick.write("README.md", "A document is no input.")
    quick("pytest")
    quick.write("weights.bin", "sheep for sale")
    assert "weights.bin has changed" in quick("asrsnap accept", status=2)
    quick("asrsnap run")
    assert results(quick) == ["sheep for sale"]


STARTS_A_STUBBORN_CHILD = """
import pathlib, time
from asrsnap.engines.children import Child, scratch_folder
stubborn = "import os, signal, time; signal.signal(15, signal.SIG_IGN); os.setsid(); os.fork()"
stubborn += "; print(flush=True); time.sleep(600)"
with scratch_folder(pathlib.Path()):
    child = Child(["python", "-S", "-c", stubborn], folder=pathlib.Path())
    time.sleep(600)
"""


def test_nothing_is_left_of_a_killed_run(quick):
    """The program ignores SIGTERM, leaves its process group and forks."""
    with subprocess.Popen(
        [sys.executable, "-c", STARTS_A_STUBBORN_CHILD], cwd=quick.root, stdout=subprocess.PIPE
    ) as run:
        assert run.stdout.readline()
        assert run.stdout.readline()
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        started = time.monotonic()
        run.stdout.read()  # it ends once no process holds the pipe
    assert len(family) == 3
    assert time.monotonic() - started < 300
    with_program(quick, "{audio}", "print('yes')", clips=1)("asrsnap run")
    assert not list((quick.root / ".asrsnap/scratch").iterdir())


def test_fail_fast_takes_an_empty_first_clip_for_drift_and_not_for_a_broken_program(quick):
    with_program(quick, "{audio}", "print('a tone')", clips=4).accept()
    with_program(quick, "{audio}", "print('a tone' if len(open('../starts').read()) > 5 else '')", clips=4)
    assert "a new symptom: empty" in quick("asrsnap run --fail-fast", status=1)
