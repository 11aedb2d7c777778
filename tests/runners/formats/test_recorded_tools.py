"""Output that the real tools gave for toy benchmarks."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.reading import read_file, read_stream
from tests.runners.formats.helpers import READABLE, RECORDED, read, recorded, values
from tests.system.limits.fuzzing import fuzz, spliced, texts_of

WRAPPED = "Sums/a benchmark whose name is so long that it has to be wrapped over several lines of the table, 100"
OTHER = "Other sums, in a test case whose name is also too long for a single line of the console"
LLAMA = "toy.gguf[n_threads=1,n_gpu_layers=99,n_batch=8,n_ubatch=512,type_k=f16,type_v=f16,flash_attn=0]:pp16"


@pytest.mark.parametrize(
    ("file", "count", "name", "value", "unit", "better"),
    [
        ("cargo-bench.txt", 4, "toy::tests::sum", 2849.45, "ns/iter", "lower"),
        ("cargo-bench.txt", 4, "two::sum", 2.17, "ns/iter", "lower"),
        ("catch2.txt", 4, WRAPPED, 255_027, "ns", "lower"),
        ("catch3.txt", 4, "Sums/inner/small", 242.333, "ns", "lower"),
        ("catch3-no-analysis.txt", 4, WRAPPED, 250_621, "ns", "lower"),
        ("catch2.xml", 4, "Sums/small", 29.0258, "ns", "lower"),
        ("catch3.xml", 4, "Sums/inner/small", 242.915, "ns", "lower"),
        ("torch-measurements.txt", 5, "x @ x[threads=2]", 11.98, "ms", "lower"),
        ("torch-measurements.txt", 5, "matmul: 16x16/eager[threads=1]", 10.62, "us", "lower"),
        ("torch-measurements.txt", 5, "y = 1; z = y + 1[threads=1]", 334, "ns", "lower"),
        ("torch-compare.txt", 9, "matmul: [8, 8]/out of place[threads=2]", 4, "us", "lower"),
        ("torch-compare.txt", 9, "envs: (b) x @ x/eager[threads=1]", 7, "us", "lower"),
        ("llama-bench.txt", 4, "llama ?B all F32[threads=1,n_batch=16]:tg4", 14796.98, "tok/s", "higher"),
        ("llama-bench.jsonl", 4, LLAMA, 21987.803987, "tok/s", "higher"),
        ("llama-bench.csv", 4, LLAMA, 22721.478533, "tok/s", "higher"),
        ("timm.csv", 2, "test_vit[batch_size=2,img_size=160]:infer_samples_per_sec", 13.61, "samples/s", "higher"),
        ("triton.csv", 3, "M=1024,N=1024:Torch", 23.115508, "TFLOPS", "higher"),
    ],
    ids=lambda each: str(each)[:24],
)
def test_a_tools_output_gives_its_results(file, count, name, value, unit, better):
    reading = read_file(RECORDED / file, Hints())
    found = {each.name: (each.value, each.unit, each.better) for each in reading.metrics}
    assert (len(found), found[name]) == (count, (pytest.approx(value), unit, better))
    assert read(recorded(file)) == reading


@pytest.mark.parametrize("file", [name for name in READABLE if name.startswith("catch")])
def test_catch2_names_a_benchmark_alike_in_every_version_and_reporter(file):
    reading = read(recorded(file))
    assert values(reading).keys() == {"Sums/small", WRAPPED, "Sums/inner/small", f"{OTHER}/small"}
    assert reading.failed == {f"{OTHER}/bad": "no"}


def test_what_a_catch2_test_prints_is_no_part_of_a_name():
    noisy = recorded("catch3.txt").replace("\nsmall  ", "\nseed 12\nsmall  ")
    assert read(noisy) == read(recorded("catch3.txt"))


def test_a_benchmark_that_panics_has_failed():
    assert list(read(recorded("cargo-bench.txt")).failed) == ["two::bad"]


@pytest.mark.parametrize("file", [name for name in READABLE if name.endswith(".txt")])
def test_a_time_before_each_line_changes_nothing(file):
    stamped = "".join(f"2031-01-02T03:04:05.6Z {line}" for line in recorded(file).splitlines(keepends=True))
    assert read(stamped, default_better="lower") == read(recorded(file), default_better="lower")


@fuzz(120)
@given(st.data(), st.sampled_from(READABLE))
def test_damaged_output_is_read_or_refused(data, file):
    text = data.draw(spliced(recorded(file), texts_of(*'|,;"=-:()[] \n\t\0-0é', "nan", "1e999", "9" * 400, most=3)))
    try:
        reading = read_stream(io.BytesIO(text.encode()), file, Hints(default_better="lower"))
    except UnreadableResult:
        return
    names = [each.name for each in reading.metrics]
    assert all(names)
    assert len(set(names) - reading.failed.keys()) == len(names)


def test_pytest_benchmarks_table_gives_each_median_in_its_groups_unit():
    reading = read(table := recorded("pytest-benchmark.txt"))
    assert [(each.name, each.value, each.unit) for each in reading.metrics] == [
        ("test_sort[10]", 701.0003, "ns"),
        ("test_sort[big list]", 8240521.0001, "ns"),
        ("test_sleep", 2.0962, "ms"),
    ]
    with pytest.raises(UnreadableResult, match="two tests named test_sort"):
        read(table.replace("test_sleep", "test_sort[10]"))


def test_a_unit_may_state_the_direction():
    (metric,) = read('PACEGATE_METRIC {"name": "x", "value": 1, "unit": "Points (lower is better)"}').metrics
    assert (metric.unit, metric.better) == ("Points", "lower")
