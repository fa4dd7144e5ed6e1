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
