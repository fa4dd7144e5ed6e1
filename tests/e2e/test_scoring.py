import json
import re
import shutil
import subprocess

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
    assert clip["errors"] == 1 and clip["severity"] > 0
