import json
import re
import shutil
import subprocess
import sys

import pytest

from asrsnap import Score, score
from projects import sh
from scorer_pairs import generated_pairs


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")
def test_counts_agree_with_sclite(tmp_path):
    pairs = list(generated_pairs())
    for side, name in enumerate(["ref.trn", "hyp.trn"]):
        (tmp_path / name).write_text("".join(f"{pair[side]} (spk_{n})\n" for n, pair in enumerate(pairs)))
    command = ["sctk", "sclite", "-r", "ref.trn", "trn", "-h", "hyp.trn", "trn", "-i", "rm", "-o", "rsum", "stdout"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    _, words, _, _, _, _, errors, _ = map(int, re.findall(r"\d+", re.search(r"\| Sum .*", output)[0]))
    ours = sum((score(*pair) for pair in pairs), Score()).words
    assert ours.tokens == words
    # sclite weighs a substitution at 4 and the others at 3, so now and then it takes a path with one more error.
    assert 0 <= errors - ours.errors <= 1


def test_the_installed_command_finds_its_word_lists(tmp_path):
    (tmp_path / "ref.tsv").write_text("a\tczterdzieści minut spóźnienia\n", "utf-8")
    (tmp_path / "hyp.tsv").write_text("a\t40 minut istnienia\n", "utf-8")
    clip = json.loads(sh(tmp_path, "asrsnap score ref.tsv hyp.tsv --language Polish --format json"))["clips"]["a"]
    assert clip["errors"] == 1
    assert clip["severity"] > 0


def test_a_file_that_is_shared_among_processes_scores_as_its_halves_do(tmp_path):
    def scored(numbers):
        (tmp_path / "ref.tsv").write_text("".join(f"c{n}\tsend {n % 90} boxes to the pier\n" for n in numbers))
        (tmp_path / "hyp.tsv").write_text("".join(f"c{n}\tSend {n % 90 - n % 3} boxes to the pier.\n" for n in numbers))
        return json.loads(sh(tmp_path, "asrsnap score ref.tsv hyp.tsv --keyword pier --format json"))

    whole, first, second = scored(range(21_000)), scored(range(10_500)), scored(range(10_500, 21_000))
    assert list(whole["clips"].items()) == [*first["clips"].items(), *second["clips"].items()]
    assert whole["errors"] == 14_000
    assert whole["keyword_recall"] == 1
    assert whole["characters"]["errors"] == first["characters"]["errors"] + second["characters"]["errors"]


def test_a_text_over_the_limit_is_refused_from_another_process_too(tmp_path):
    (tmp_path / "ref.tsv").write_text("".join(f"c{n}\tyes\n" for n in range(21_000)) + "long\t" + "no " * 400_000)
    assert "over the limit of 1,000,000" in sh(tmp_path, "asrsnap score ref.tsv ref.tsv", 2)


SHARES_ENDLESS_WORK = """
from asrsnap import cores
cores.usable_cores = lambda: 2
cores.map_on_cores(exec, ["import time; print(flush=True); time.sleep(600)"] * 2, most_cores=2)
"""


def test_the_processes_that_share_the_work_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", SHARES_ENDLESS_WORK], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        assert parent.stdout.readline()
        parent.kill()
        rest, _ = parent.communicate(timeout=120)  # the pipe ends once no process holds it
    assert not rest


def test_compare_imports_no_torch_dvc_or_pytest(tmp_path):
    comparing = "import asrsnap, sys; print(asrsnap.compare({'a': 'yes'}, {'a': 'no'}), *sys.modules)"
    assert {"torch", "dvc", "pytest"}.isdisjoint(sh(tmp_path, ["python", "-c", comparing]).split())
