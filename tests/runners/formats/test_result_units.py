import pytest

from pacegate_runner.formats.directions import direction
from pacegate_runner.formats.numerals import number
from pacegate_runner.formats.units import convert, is_speed


@pytest.mark.parametrize(
    ("unit", "to", "factor"),
    [
        ("\N{MICRO SIGN}s", "ns", 1000),
        ("\N{GREEK SMALL LETTER MU}s", "us", 1),
        ("min", "ms", 60_000),
        ("us/op", "ns/op", 1000),
        ("MiB", "MB", 1.048576),
        ("GiB/s", "MiB/s", 1024),
        ("kimg/s", "images/sec", 1000),
        ("Melem/s", "Kelem/s", 1000),
        ("kkeys/s", "keys/s", 1000),
        ("ops/ms", "ops/s", 1000),
        ("fraction", "%", 100),
        ("widgets", "widgets", 1),
    ],
)
def test_units_of_one_kind_convert(unit, to, factor):
    assert convert(2, unit, to) == pytest.approx(2 * factor)


@pytest.mark.parametrize(
    ("unit", "to"),
    [("s", "B"), ("it/s", "s/it"), ("images/s", "tokens/s"), ("MB", "MB/s"), ("Mb", "MB"), ("", "%"), ("k", "")],
)
def test_units_of_different_kinds_do_not(unit, to):
    assert convert(1, unit, to) is None


def test_a_speed_is_a_time_or_a_rate():
    speeds = ["ms", "ns/op", "s/it", "images/s", "MB/s", "tokens/s/GPU", "requests per second", "fps", "TFLOPS"]
    assert [unit for unit in [*speeds, "", "%", "B/op", "MiB", "allocs/op", "Ms", "Ts"] if is_speed(unit)] == speeds


@pytest.mark.parametrize(
    ("better", "names"),
    [
        ("lower", ["train.loss", "loss/val", "eval_wer", "peak_memory_mb", "p99_latency", "step_ms", "peakMemory"]),
        ("higher", ["val.top1", "Top-5", "eval_accuracy", "images_per_sec", "throughput"]),
        (None, ["free_memory", "loss_scale", "time_saved", "time_to_accuracy", "score", "retries", "glossary", ""]),
    ],
)
def test_only_well_known_names_have_a_direction(better, names):
    assert {name: direction(name, "") for name in names} == dict.fromkeys(names, better)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.5", 1234.5),
        ("1,234,567", 1234567),
        ("0,032", 0.032),
        ("12,5", 12.5),
        ("1.234,5", 1234.5),
        ("−1e-3", -0.001),
    ],
)
def test_a_number_with_one_meaning_is_read(text, value):
    assert number(text, "here") == value
