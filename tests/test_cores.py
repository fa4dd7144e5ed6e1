import os

import pytest

from asrsnap.cores import map_on_cores, usable_cores


@pytest.fixture
def held_to_one_core():
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("this system cannot hold a process to some cores")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    yield
    os.sched_setaffinity(0, allowed)


def test_a_process_held_to_one_core_starts_no_others(held_to_one_core):
    assert usable_cores() == 1
    assert map_on_cores(lambda _: os.getpid(), ["one", "two"], most_cores=2) == [os.getpid()] * 2
