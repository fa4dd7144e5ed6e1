import pytest

from asrsnap.commands.settle import merge_manifests
from asrsnap.errors import AsrsnapError


def test_merging_a_manifest_by_cell():
    base = "id,text\na,one\nb,two\nc,three\n"
    merged = merge_manifests(
        base, "id,text\na,won\nb,two\nd,four\n", "id,text,site\na,one,Oslo\nb,two,\nc,three,\ne,five,\n"
    )
    assert merged == "id,text,site\na,won,Oslo\nb,two,\nd,four,\ne,five,\n"
    with pytest.raises(AsrsnapError, match="a: both sides changed text"):
        merge_manifests(base, base.replace("one", "won"), base.replace("one", "1"))
    with pytest.raises(AsrsnapError, match="a: removed on one side and edited on the other"):
        merge_manifests(base, base.replace("a,one\n", ""), base.replace("one", "1"))


def test_of_two_noise_floors_this_branchs_is_kept(quick_repo):
    floor = "snapshots/main/noise-floor.jsonl"
    quick_repo.from_files({"a": "yes"}).commit()
    for branch in ("left", "right"):
        quick_repo(f"git switch -c {branch} trunk")
        quick_repo.write(floor, f"{branch}\n")
        quick_repo.commit()
    quick_repo("git merge left", status=1)
    assert "asrsnap stability" in quick_repo("asrsnap settle")
    assert quick_repo(f"git show :{floor}") == "right\n"
