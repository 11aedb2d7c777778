"""Files that the real tools wrote, against the values that are known to be in them."""

import json

import pytest

from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.reading import read_file, read_output
from tests.support.tools import shared_data

TOLD = {"public/gab-custom-bigger.json": "higher", "public/gab-custom-smaller.json": "lower"}


@pytest.fixture
def corpus():
    return shared_data("results")


def expectations(corpus):
    return json.loads((corpus / "expected.json").read_text())["files"]


def test_every_file_reads_to_its_expected_values(corpus):
    for name, expected in expectations(corpus).items():
        reading = read_file(corpus / name, Hints(default_better=TOLD.get(name)))
        found = {each.name: (each.value, each.unit, each.better) for each in reading.metrics}
        assert len(found) == expected["count"], name
        for each in expected["metrics"]:
            assert found[each["name"]] == (pytest.approx(each["value"], rel=1e-9), each["unit"], each["better"]), name
        assert list(reading.failed) == expected.get("errors", []), name
        assert list(reading.skipped) == expected.get("skipped", []), name


def test_every_file_reads_the_same_amid_other_output(corpus):
    for name in expectations(corpus):
        if "criterion-dir" not in name:
            hints = Hints(default_better=TOLD.get(name))
            text = (corpus / name).read_bytes().decode()
            log = f'[info] starting\n{{"seed": 1}}\n{{"cut off\n{text}\n\x1b[32mdone\x1b[0m\n'
            assert read_output(log, hints) == read_file(corpus / name, hints), name


@pytest.mark.parametrize("name", TOLD)
def test_a_direction_that_is_not_in_the_file_is_asked_for(corpus, name):
    with pytest.raises(UnreadableResult, match="--better"):
        read_file(corpus / name, Hints())


def test_a_criterion_folder_counts_its_benchmark_once(corpus):
    (metric,) = read_file(corpus / "generated/criterion-dir", Hints()).metrics
    assert (metric.name, metric.value) == ("sum 100", pytest.approx(1174.59003829))
