"""A model that is nowhere to be had gets a clear error."""


def test_a_model_that_cannot_be_downloaded(project):
    project.listening(["yes"]).params({"main": {"engine": "qwen", "source": "nobody/nothing"}})
    assert '"nobody/nothing" is not a folder here and cannot be downloaded' in project(
        "asrsnap run", status=2, HF_HUB_OFFLINE="1"
    )
