import gzip
import io

import pytest

from pacegate_runner.formats.files import text_of_stream
from pacegate_runner.formats.metric import Case, Hints, Reading, UnreadableResult
from pacegate_runner.formats.reading import read_file, read_output
from pacegate_runner.formats.registry import FORMATS
from pacegate_runner.formats.saved import to_read
from tests.runners.formats.helpers import READABLE, recorded
from tests.runners.formats.result_samples import CASES, marked
from tests.support.tools import write_files


def read(folder, content, name="result", **hints):
    return read_file(write_files(folder, {name: content}) / name, Hints(**hints))


def native(*records):
    return marked("PACEGATE_METRIC", *records)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_format_reads_alike_from_a_file_and_amid_output(case, tmp_path):
    reading = read(tmp_path, case.text)
    assert {each.name: (each.value, each.unit, each.better) for each in reading.metrics} == {
        name: (pytest.approx(value), unit, better) for name, (value, unit, better) in case.metrics.items()
    }
    assert (tuple(reading.failed), reading.skipped, reading.left_out) == (case.failed, case.skipped, case.left_out)
    assert read_output(f'[1/2] build\n{{"seed": 1}}\n{case.text}\nbye\n', Hints()) == reading


@pytest.mark.parametrize(
    ("sample", "metric", "case"),
    [
        ("pytest-benchmark", "b.py::t", Case("pytest", "b.py::t")),
        ("google benchmark", "b:cpu_time", Case("google-benchmark", "b")),
        ("go", "a.BenchmarkX:B/op", Case("go", "BenchmarkX-8")),
        ("hyperfine", "app -q", None),
    ],
)
def test_a_metric_knows_how_its_tool_selects_it(sample, metric, case):
    assert {each.name: each.case for each in read_output(CASES[sample].text, Hints()).metrics}[metric] == case


def test_every_format_has_a_sample():
    texts = [case.text for case in CASES.values()] + [recorded(name) for name in READABLE]
    covered = {name for text in texts for name in read_output(text, Hints(default_better="lower")).formats}
    assert covered == {"CSV", *(each.name for each in FORMATS)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "latin-1"])
@pytest.mark.parametrize("name", ["criterion", "cobertura", "pyperf", "lcov"])
def test_encodings_line_ends_and_gzip_change_nothing(name, encoding, tmp_path):
    text = CASES[name].text
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert read(tmp_path, saved) == read(tmp_path, gzip.compress(saved)) == read_output(text, Hints())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\x1b[1mtook\x1b[0m 5 µs\n", "utf-8"),
        ("\x1b[1mtook\x1b[0m 5 µs\n", "latin-1"),
        ("\x1b[1mtook\x1b[0m 5 µs\n", "utf-16-le"),
        ("100%|█████| 8/8 训练", "utf-8"),
        ("\0\0\0\0took 5 µs\n", "utf-8"),  # a log that was truncated while its writer had it open
        ("\0took 5 µs\n", "utf-8"),
        ("é", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_short_or_noisy_text_is_decoded_exactly(text, encoding):
    assert text_of_stream(io.BytesIO(text.encode(encoding))) == text


def test_utf_16_that_is_cut_in_a_character_still_reads():
    assert text_of_stream(io.BytesIO("took 5 µs\n".encode("utf-16")[:-1])).startswith("took 5 µs")


def test_a_stray_byte_spoils_nothing_else():
    assert text_of_stream(io.BytesIO(b"\xff took 5 \xc2\xb5s")) == "ÿ took 5 µs"


def test_output_with_nothing_known_is_an_empty_reading():
    assert (
        read_output('Benchmark 1 of 2\n{"a": 1}\n<b>3 s/it</b>\nFAIL x 1s\n', Hints(default_better="lower")).metrics
        == ()
    )
    assert read_output("hello", Hints()) == Reading()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"benchmarks": [\n{"stats": ', "result: line 2, column 11: damaged JSON"),
        ('{"a": 1}', "JSON of no known format.*--pattern"),
        ('{"benchmarks": [{"stats": {}}]}', "pytest-benchmark.*'fullname' is missing"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("<html><p/></html>", "XML of no known format"),
        (CASES["junit"].text[:-30], "damaged XML.*line 5"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><coverage>&b;</coverage>', "entities"),
        ("\ntotal images/sec: 1,234", "line 2: 1,234 may mean 1234 or 1.234.*LC_ALL"),
        ('[{"name": "Free memory", "unit": "MB", "value": 1}]', "'Free memory'.*`better: higher`.*--better"),
        ('PACEGATE_METRIC {"name": "a", ', "line 1: .* not valid JSON"),
        (native({"name": "a", "value": True}), "line 1: value"),
        (native(*({"name": "a", "value": 1, "unit": unit} for unit in ("s", "B"))), "both 's' and 'B'"),
        (f'[{{"name": "a", "value": 1, "unit": "{"s" * 101}"}}]', "unit of a is over 100 characters"),
        ('[{"name": null, "value": 1, "unit": "s"}]', "name is None, not text"),
        ('[{"name": "a", "value": "\\u0131nf", "unit": "s"}]', "is not a number"),
        (gzip.compress(b"hello", mtime=0)[:-6], "damaged gzip"),  # the time would be part of the test's id
    ],
    ids=lambda each: str(each)[:24],
)
def test_a_refusal_names_its_cause(content, message, tmp_path):
    with pytest.raises(UnreadableResult, match=message):
        read(tmp_path, content)


def test_an_empty_result_file_is_called_empty(tmp_path):
    with pytest.raises(UnreadableResult, match="is empty"):
        read(tmp_path, "\n", "out.json")


def test_a_named_direction_overrides_and_a_default_only_fills_in():
    log = native(*({"name": name, "value": 1, "unit": unit} for name, unit in (("a", "s"), ("b", "s"), ("c", ""))))
    reading = read_output(log, Hints(better={"a": "higher"}.get, default_better="higher"))
    assert [each.better for each in reading.metrics] == ["higher", "lower", "higher"]


def test_an_incidental_number_counts_only_when_named():
    text = CASES["google benchmark"].text
    assert read_output(text, Hints(default_better="lower")).left_out == ("a:retries",)
    assert "a:retries" in [each.name for each in read_output(text, Hints(better={"a:retries": "lower"}.get)).metrics]


def test_names_do_not_depend_on_the_checkout():
    text = '<testsuite><testcase classname="/w/base/a.js" name="t" time="1"/></testsuite>'
    assert [each.name for each in read_output(text, Hints(checkout="/w/base")).metrics] == ["a.js.t:time"]


def test_criterion_counts_each_benchmark_once(tmp_path):
    run = {
        "benchmark.json": '{"group_id": "a/b", "full_id": "a/b"}',
        "sample.json": '{"iters": [1, 2, 4], "times": [10, 40, 400]}',
        "estimates.json": '{"median": {"point_estimate": 20}}',
    }
    write_files(tmp_path, {f"a_b/new/{name}": text for name, text in run.items()})
    write_files(tmp_path, {f"a_b/base/{name}": text.replace("0", "00") for name, text in run.items()})
    write_files(tmp_path, {"a_b/change/estimates.json": run["estimates.json"]})
    for place in ("", "a_b/new", "a_b/new/sample.json", "a_b/new/estimates.json"):
        assert [(each.name, each.value) for each in read_file(tmp_path / place, Hints()).metrics] == [("a/b", 20)]
    assert to_read(sorted(tmp_path.rglob("*.json"))) == [tmp_path / "a_b/new/sample.json"]
