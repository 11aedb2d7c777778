import pytest

from pacegate_runner.formats.metric import Hints, Metric, UnreadableResult
from pacegate_runner.formats.reading import read_output
from pacegate_runner.protocol import Pattern


def read(log, expression, **settings):
    return read_output(log, Hints(patterns=(Pattern(name="m", expression=expression, **settings),)))


@pytest.mark.parametrize(
    ("settings", "value"), [({}, 9), ({"take": "median"}, 5.5), ({"take": "median", "skip": 1}, 2)]
)
def test_take_and_skip(settings, value):
    log = "é 100 ms\r\né \x1b[1m1\x1b[0m ms\ré 2 ms\né 9 ms\n"
    assert read(log, r"^(é) (?P<value>\d+) ms$", **settings).metrics == (Metric("m", value, "ms", "lower"),)


@pytest.mark.parametrize(
    ("expression", "log", "unit", "better"),
    [
        (r"images/sec:\s*([\d.]+)", "images/sec: 5.", "images/s", "higher"),
        (r"(\d+)\s+tok/s", "5 tok/s", "tok/s", "higher"),
        (r"time \(ms\): (\d+)", "time (ms): 5", "ms", "lower"),
        (r"loss=(\S+) images/sec=", "loss=5 images/sec=9", "", "lower"),
    ],
)
def test_the_words_beside_the_group_give_unit_and_direction(expression, log, unit, better):
    assert read(log, expression).metrics == (Metric("m", 5, unit, better),)


@pytest.mark.parametrize(
    ("expression", "log", "message"),
    [
        (r"lr (\d+) took \d+ ms", "lr 1 took 2 ms", "--better"),
        (r"accuracy (\d+) ms", "accuracy 1 ms", "--better"),
        (r"(\d+) ms", "nothing", "has no match"),
        (r"(\S+) ms", "\n1,234 ms", "line 2: .*may mean 1234 or 1.234"),
        (r"(\S+) ms", "some ms", "'some' is not a number"),
        (r"([\d.]+) ms", "1,234 ms", "only '234'"),
        (r"loss ([\d.]+)", "loss 1.5e-05", "only '1.5'"),
        (r"\d+ ms", "1 ms", "has no group"),
        (r"(?<=a)(\d+)", "a1", "not valid"),
    ],
)
def test_a_refusal_names_its_cause(expression, log, message):
    with pytest.raises(UnreadableResult, match=message):
        read(log, expression)


def test_with_patterns_only_they_and_native_lines_count():
    log = 'loss nan\ntotal images/sec: 5\nPACEGATE_METRIC {"name": "top1", "value": 1}\n'
    reading = read(log, r"loss (\S+)")
    assert ([each.name for each in reading.metrics], list(reading.failed)) == (["top1"], ["m"])


@pytest.mark.parametrize(
    ("expression", "log", "value"),
    [
        (r"tps: ([\d,]+)", "tps: 980\ntps: 6,145", 6145),
        (r"tps: (\S+)", "loss: 7.2  tps: 6,145", 6145),
        (r"tps: ([\d,]+)", "tps: 0,980\ntps: 6,145", 6.145),
    ],
)
def test_the_log_or_the_group_tells_what_a_comma_means(expression, log, value):
    assert read(log, expression, unit="tok/s").metrics[0].value == value


@pytest.mark.parametrize("expression", [r"tps: ([^,]\S+)", r"tps: (\S{1,9})"])
def test_a_comma_that_nothing_explains_is_refused(expression):
    with pytest.raises(UnreadableResult, match="may mean"):
        read("v1.2.3 10:00:01.5 tps: 6,145", expression, unit="tok/s")
