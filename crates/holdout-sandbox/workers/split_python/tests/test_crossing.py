"""Runs the sample project, whose suite uses every mechanism of the bridge."""

import shutil
from pathlib import Path

import pytest

import pod

SAMPLE = Path(__file__).parent / "sample"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """A copy, because a run leaves files in its tree."""
    return shutil.copytree(SAMPLE, tmp_path_factory.mktemp("copy") / "sample")


@pytest.fixture(scope="module")
def base(sample):
    return pod.run_split(sample, ["src"])


def test_each_test_that_passes_in_one_process_passes_split_under_the_same_id(sample, base):
    plain = pod.run_plain(sample)
    assert (plain.problems(), base.problems()) == ("", "")
    assert len(plain.passed) > 45
    assert base.passed == plain.passed


def test_the_permits_of_the_base_suffice_for_the_same_code(sample, base):
    candidate = pod.run_split(sample, ["src"], permits=base.permits)
    assert candidate.problems() == ""
    assert candidate.passed == base.passed
    assert candidate.permits == []
