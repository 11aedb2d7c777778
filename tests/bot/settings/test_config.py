import pytest

from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.settings.config import CONFIG_PATH, read_config
from pacegate_runner.devices import fits, threshold_for
from pacegate_runner.protocol import Demand, Device, Offer
from tests.support.tools import ROOT

EXAMPLE = (ROOT / "config/pacegate.yaml").read_text()


def read(text):
    return read_config({CONFIG_PATH: text if isinstance(text, bytes) else text.encode()})


def errors(text):
    with pytest.raises(InvalidFile) as raised:
        read(text)
    return [f"{problem.line}: {problem.message}" for problem in raised.value.problems]


def test_the_annotated_example_means_what_it_says():
    spec = read(EXAMPLE).jobs["resnet50"].spec("resnet50")
    assert spec.runs_on == ("gpu",)
    assert spec.benchmark.metrics["throughput"].thresholds == {"H100": 3600, "H200": 3800}
    assert spec.benchmark.metrics["throughput"].tolerance == 0.03


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_files_as_windows_saves_them_read_the_same(encoding):
    assert read(EXAMPLE.replace("\n", "\r\n").encode(encoding)) == read(EXAMPLE)


def test_text_pasted_from_a_web_page_reads_the_same():
    assert read(EXAMPLE.replace(": ", ":\xa0").replace("\n  ", "\n\xa0\xa0")) == read(EXAMPLE)


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "jobs:\nmentions:\n", "jobs: {}\n---\n"])
def test_an_empty_config_is_the_default(text):
    assert read(text) == read_config({})


def test_anchors_and_merges_work():
    jobs = read("jobs:\n  a: &a {run: x, timeout: 1h30m}\n  b: {<<: *a, run: 'true'}").jobs
    assert (jobs["b"].run, jobs["b"].timeout.total_seconds()) == ("true", 5400)


def test_every_error_is_reported_at_once_with_its_line():
    text = """\
mention: [a]
jobs:
  unit:
    run: pytest
    timeout: 30
    tolerance: 3%
  all: {run: x}
  Unit: {setup: x}
  fast:
    benchmrak: python b.py
    lfs: maybe
    metrics:
      rate:
        treshold: 1
        tolerance: 0.03
      time: {threshold: {H100: fast}}
jobs2: 1
"""
    assert errors(text) == [
        "1: mention: unknown key; did you mean 'mentions'?",
        "5: jobs.unit.timeout: expected a duration such as 90s, 30m, 1h30m or 7d, found '30'",
        "6: jobs.unit.tolerance: only a job with 'benchmark' measures; this one has 'run'",
        "7: jobs.all: 'all' means something else in commands or checks; choose another name",
        "8: jobs.Unit: a job needs 'run' or 'benchmark'",
        "8: jobs.Unit: differs from 'unit' only in letter case",
        "10: jobs.fast.benchmrak: unknown key; did you mean 'benchmark'?",
        "11: jobs.fast.lfs: expected true or false",
        "14: jobs.fast.metrics.rate.treshold: unknown key; did you mean 'threshold'?",
        "15: jobs.fast.metrics.rate.tolerance: expected a percentage under 100, such as 3% or 0.5%, found '0.03'",
        "16: jobs.fast.metrics.time.threshold.H100: expected a number such as 3600 or 0.25, with no unit or comma, "
        "found 'fast'",
        "17: jobs2: unknown key; did you mean 'jobs'?",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jobs:\n\ta: b", "2: invalid YAML: indent with spaces, not tabs"),
        ("jobs:\n  a: {run: x}\n  a: {run: y}", "3: 'a' is already set on line 2"),
        ("jobs:\n  a:\n    run: ! grep x y", "3: put quotes around a value that starts with !"),
        ("jobs:\n  a:\n    run: x\n    skip_if_only_changed: [**/*.md]", "4: invalid YAML: put quotes around"),
        ("jobs: {a: {benchmark: x, metrics: {m: {threshold: {H100: 3,600}}}}}", "the comma before 600 splits a number"),
        ("jobs: {a: {benchmark: x, metrics: {m: {threshold: nan}}}}", "expected a number"),
        ("jobs: {}\n---\njobs: {}", "3: only one YAML document is read"),
        ("```yaml\njobs: {}\n```", "1: invalid YAML: remove the Markdown fence"),
        ("- a", "1: expected keys with values"),
        (b"# a\n# caf\xe9", "2: this line is not valid UTF-8"),
        ("a: b\nc: \x07", "2: the character U+0007 is not allowed"),
        ("a: !%ed%a0%80 b", "1: put quotes around a value that starts with !"),
        ("jobs: {a: {run: x, branches: release-*}}", "not a wildcard; write release-.*"),
        ("jobs:\n  a:\n    run: x\n    skip_branches: main, next", "4: jobs.a.skip_branches: put brackets around"),
        ("labels: {blocked_paths: {paths: a, branches: 'main,next'}}", "put brackets around a list"),
        ("merge:\n  title: Mérge {title} #{number}", "2: YAML drops all from the # on"),
        ("welcome: Hello, and please read #12 first", "1: YAML drops all from the # on"),
    ],
)
def test_bad_input_names_its_place_and_cause(text, expected):
    (error,) = errors(text)
    assert expected in error


def test_a_config_under_the_wrong_name_is_not_overlooked():
    with pytest.raises(InvalidFile, match="rename it to"):
        read_config({".github/pacegate.yml": b"jobs: {}"})


def test_a_comment_after_a_value_is_only_a_comment():
    config = read("merge:\n  batch: 4 #1 was slow\n  title: 'a #{number}' #{title}\nwelcome: Hi there # 12\n")
    assert (config.merge.batch, config.merge.title) == (4, "a #{number}")


@pytest.mark.parametrize(
    ("name", "count", "expected"),
    [
        ("NVIDIA H200", 1, 2),
        ("NVIDIA GH200 480GB", 1, None),
        ("NVIDIA H100 80GB HBM3", 1, 1),
        ("NVIDIA H100 80GB HBM3", 8, 8),
        ("NVIDIA H100 PCIe", 1, 3),
        ("NVIDIA A100-SXM4-80GB", 1, 4),
        ("NVIDIA A10", 1, None),
        ("Intel Xeon", 1, 5),
    ],
)
def test_threshold_keys_match_whole_words_and_the_closest_wins(name, count, expected):
    device = Device(kind="gpu" if "NVIDIA" in name else "cpu", name=name, count=count)
    assert threshold_for({"H100": 1, "h200": 2, "H100 PCIe": 3, "A100": 4, "cpu": 5, "8xH100": 8}, device) == expected


def test_a_runner_fits_when_it_has_every_word():
    offer = Offer(instance="a", name="a", device=Device(kind="gpu", name="NVIDIA H200"), labels=["Big-Disk"])
    assert [
        fits(Demand(runs_on=words), offer) for words in ([], ["gpu", "H200", "big-disk"], ["cpu"], ["gpu", "arm"])
    ] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("text", ["ignore_commands: /test, /retest", "labels: {allowed: 'bug, docs'}"])
def test_a_list_without_brackets_is_not_taken_for_one_item(text):
    with pytest.raises(InvalidFile, match=r"yaml:1: .*put brackets around a list"):
        read_config({".github/pacegate.yaml": text.encode()})
