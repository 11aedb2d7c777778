"""Loaders, epochs and loops that the script leaves, run by hand on a clock that only the test moves."""

import itertools
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from pacegate_bench import passes, steps, timing, totals, workers
from pacegate_bench.batches import work_in
from pacegate_bench.passes import Pass
from pacegate_bench.position import position
from pacegate_runner.formats import native


class Bench:
    def __init__(self, capsys):
        self.now = self.queued = 0.0
        self._capsys = capsys

    def spend(self, seconds):
        self.now += seconds

    def sync(self):
        self.now, self.queued = self.now + self.queued, 0

    def loader(self, sizes, seconds=0):
        bench = self

        class Loader:
            def __iter__(self):
                for size in sizes:
                    bench.spend(seconds)
                    yield np.zeros((size, 3)), np.zeros(size)

        return Loader()

    def exit(self):
        Pass.close_open()
        totals.report_all()
        self.output = self._capsys.readouterr()
        return {metric.name: metric.value for metric in native.read(self.output.out)}


@pytest.fixture
def bench(monkeypatch, capsys):
    bench = Bench(capsys)
    monkeypatch.setattr(timing, "perf_counter", lambda: bench.now)
    monkeypatch.setattr(timing.Timer, "_wait_for_queues", lambda _: None)  # other tests may have started JAX
    monkeypatch.setattr(totals, "_totals", {})
    return bench


def test_a_loader_goes_round_and_its_fetching_and_sizes_count(bench):
    seen = []
    for images, _ in steps(bench.loader([8, 8, 2], seconds=0.25), unit="images", warmup=3, seconds=6):
        seen.append(len(images))
        bench.spend(0.75)

    assert seen == [8, 8, 2] * 3
    assert bench.exit() == {"throughput": 6}


def test_a_one_shot_iterator_ends_the_loop_with_all_its_queued_steps_counted(bench):
    def once():
        yield from range(8)
        bench.spend(100)

    for number in steps(once(), name="once", sync=bench.sync, seconds=99):
        bench.queued += number

    assert bench.exit() == {"once": 3 / (5 + 6 + 7)}


def test_an_empty_loader_is_an_error(bench):
    with pytest.raises(ValueError, match="is empty"):
        list(steps([]))


@pytest.mark.parametrize(
    "loop",
    [
        lambda: zip(steps(seconds=99), range(9), strict=False),
        lambda: zip(range(9), steps(seconds=99), strict=False),
        lambda: itertools.islice(steps([0], seconds=99), 9),
        lambda: itertools.islice(iter(steps(seconds=99).__next__, None), 9),
    ],
)
def test_neither_an_unfinished_step_nor_what_follows_a_loop_is_counted(bench, loop):
    kept = loop()
    for _ in kept:
        bench.spend(2)
    bench.spend(1000)

    assert bench.exit() == {"throughput": 0.5}


@pytest.mark.parametrize("length", [2, 7, 40])
@pytest.mark.parametrize("is_kept", [False, True])
@pytest.mark.parametrize("is_queued", [False, True])
def test_epochs_share_a_warm_up_and_a_budget_and_are_reported_once(bench, length, is_kept, is_queued):
    options, done = {"sync": bench.sync if is_queued else None, "seconds": 100}, 0
    kept = steps(**options)
    for _epoch in range(90):
        for _ in zip(kept if is_kept else steps(**options), range(length), strict=False):
            bench.queued += 50 if done < 5 else 2
            done += 1
            if not is_queued:
                bench.sync()
        bench.spend(1000)

    assert bench.exit() == {"throughput": 0.5}
    assert bench.output.out.count(native.MARKER) == 1
    assert done < 100 + 90


def test_each_pass_with_a_count_yields_as_many_steps_and_the_total_replaces_the_first(bench):
    for seconds in (1, 3):
        assert sum(bench.spend(seconds) is None for _ in steps(count=3, warmup=2)) == 5

    assert bench.exit() == {"throughput": 8 / (3 * 1 + 5 * 3)}


def test_a_loop_that_ends_in_its_warm_up_says_so(bench):
    for _ in zip(steps(), range(3), strict=False):
        assert (position.loop, position.is_timed) == ("throughput", False)

    assert position.loop is None
    assert bench.exit() == {}
    assert "ended before a step was timed" in bench.output.err


@pytest.mark.parametrize(("crashes", "expected"), [(False, {"throughput": 0.5}), (True, {})])
def test_only_a_crash_and_no_earlier_printed_error_withholds_the_rate(bench, monkeypatch, crashes, expected):
    monkeypatch.setattr("sys.last_value", ImportError(), raising=False)  # as after NumPy's warning about its ABI
    for _ in zip(steps(seconds=99), range(9), strict=False):
        bench.spend(2)
    if crashes:
        monkeypatch.setattr("sys.last_value", ZeroDivisionError())

    assert bench.exit() == expected


def test_loops_that_cannot_be_told_apart_are_refused(bench):
    with pytest.raises(RuntimeError, match="ran at once"):
        [bench.spend(1) for _ in steps("outer") for _ in steps("inner")]
    with pytest.raises(ValueError, match="two loops are named inner"):
        list(steps("inner", unit="images"))


def test_a_rank_that_leaves_asks_nothing_of_the_others_and_reports_for_all(bench, monkeypatch):
    asked = []
    group = SimpleNamespace(rank=0, gather=lambda value: asked.append(value) or [value, value])
    monkeypatch.setattr(passes, "process_group", lambda _: group)
    for step in steps(work=8, seconds=999):
        bench.spend(1)
        if step.number == 30:
            asked.clear()
            break

    assert bench.exit() == {"throughput": 16}
    assert not asked


def test_a_loaders_workers_are_known_between_epochs_and_through_tqdm():
    loader = SimpleNamespace(num_workers=3)
    assert workers.declared_workers(loader) == workers.declared_workers(SimpleNamespace(iterable=loader)) == 3


X, Y = np.zeros((4, 7)), np.zeros(4)


@pytest.mark.parametrize(
    ("batch", "unit", "expected"),
    [
        (X, "images", 4),
        ([X, Y], "images", 4),
        ((3, [X, Y]), "images", 4),
        (([X, X], Y), "images", 4),
        ({"path": ["a"] * 4, "pixels": X}, "images", 4),
        (((X, X, X), ({}, {}, {})), "images", 3),
        ([X, X[:2], X[:3]], "clips", 3),
        ([{"pixels": X}] * 5, "images", 5),
        (["a", "bc"], "prompts", 2),
        ({"labels": Y, "input_ids": X}, "tokens", 28),
        ((X, Y), "tokens", 28),
        (X, "batches", 1),
    ],
)
def test_a_batch_gives_its_own_size(batch, unit, expected):
    assert work_in(None, unit)(batch) == expected


def test_a_batch_without_a_size_needs_work():
    assert work_in(len, "bytes")(b"abc") == work_in(3, "bytes")(None) == 3
    with pytest.raises(TypeError, match="pass work"):
        work_in(None, "bytes")(b"abc")


@pytest.mark.parametrize(("module", "expected"), [("rich.live", 0), ("tensorboard.summary", 0), ("richer", 1)])
def test_the_threads_of_progress_bars_and_loggers_are_no_workers(module, expected):
    thread = type("Own", (threading.Thread,), {"__module__": module, "run": lambda _: stop.wait()})()
    stop, before = threading.Event(), workers.background_workers()
    thread.start()
    found = workers.background_workers() - before
    stop.set()
    thread.join()
    assert found == expected
