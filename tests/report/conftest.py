import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode


@pytest.fixture
def golden(snapshot, monkeypatch):
    """`text == golden("md")` compares with a file that has that suffix. `--snapshot-update` rewrites it."""
    monkeypatch.setenv("COLUMNS", "120")

    def with_suffix(suffix):
        attributes = {"file_extension": suffix, "_write_mode": WriteMode.TEXT}
        return snapshot.use_extension(type("Golden", (SingleFileSnapshotExtension,), attributes))

    return with_suffix
