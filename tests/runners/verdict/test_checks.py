"""Values go through the kit's own summaries and lines, in this process, and are then compared."""

import dataclasses
import importlib.util
import json
import sys
import tracemalloc
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from pacegate_bench import check
from pacegate_bench.checks import PATH_VARIABLE, arithmetic, recorder, sketches
from pacegate_bench.checks.nests import summarise
from pacegate_bench.position import Step, position
from pacegate_runner.protocol.checks import CheckResult
from pacegate_runner.verdict.check_places import Need
from pacegate_runner.verdict.check_records import read_recording
from pacegate_runner.verdict.checks import judge_checks
from tests.support.tools import require

VALUES = np.random.default_rng(0).normal(size=(300, 70)).astype("float32")
Point = namedtuple("Point", "x y")


@dataclasses.dataclass
class Output:
    logits: object
    cache: object = None


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Returns what a fresh process would record, if each step checked one of `values`."""
    monkeypatch.setenv(PATH_VARIABLE, f"{tmp_path}/")
    monkeypatch.setattr(arithmetic.Arithmetic, "lowest_precision", lambda self: None)  # other tests leave weights
    monkeypatch.setattr(position, "loop", "throughput")
    monkeypatch.setattr(position, "earlier_steps", 0)

    def run(*values, **options):
        monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
        monkeypatch.setattr(recorder, "recorder", recorder.Recorder())
        for number, value in enumerate(values):
            monkeypatch.setattr(position, "step", Step(number, 1))
            check("out", value, **options)
        lines = [line for path in tmp_path.iterdir() for line in path.read_bytes().splitlines()]
        for path in tmp_path.iterdir():
            path.unlink()
        return read_recording(lines, {})

    return run


@pytest.fixture
def compare(record):
    def run(base, head, **options):
        return judge_checks([(record(base, **options), record(head, **options))] * 6).results[0]

    return run


def until_decided(base, head, earlier=()):
    pairs = [(base(), head()) for _ in range(3)]
    while (verdict := judge_checks(pairs, earlier)).wants:
        pairs.append((base(), head()))
    return verdict.results[0]


def edited(index, value):
    copy = VALUES.copy()
    copy[index] = value
    return copy


def masked(values):
    return np.where(np.tri(*values.shape), values, np.finfo("float32").min).astype("float32")


@pytest.mark.parametrize(
    ("base", "head", "reason"),
    [
        (VALUES, VALUES.astype("float16"), "value"),
        (VALUES, edited((299, 69), 0), "value"),
        (VALUES.astype("float16"), edited(7, 0).astype("float16"), "value"),
        (VALUES, edited([3, 4], VALUES[[4, 3]]), "value"),
        (masked(VALUES), masked(VALUES * 1.01), "value"),
        (VALUES, edited((5, 5), np.nan), "non_finite"),
        (edited((5, 5), np.inf), edited((5, 5), -np.inf), "non_finite"),
        (VALUES, VALUES.T, "form"),
        (np.arange(5000), np.arange(5000) + (np.arange(5000) == 77), "value"),
        (VALUES * 1j, VALUES * 1.01j, "value"),
        (sparse.eye_array(2000), sparse.eye_array(2000) * 2, "value"),
        (np.array(["a", "b"]), np.array(["a", "c"]), "text"),
        (2.5, 2.501, "value"),
        (0.0, 1e-3, "value"),
        (10**30, 10**30 + 1, "text"),
        (list(range(1000)), [*range(999), 0], "value"),
        ([1, 2], [1, 2, 3], "value"),
        (["ab", "c"] * 9, ["a", "bc"] * 9, "text"),
        ({"a": 1, "b": 2}, {"a": 1}, "missing"),
        ({"logits": VALUES, "gradient": VALUES * 1e-6}, {"logits": VALUES, "gradient": VALUES * 0}, "value"),
        (Output(Point(1, b"x")), Output(Point(1, b"y")), "text"),
        (VALUES, None, "form"),
        (VALUES, object(), "form"),
    ],
)
def test_a_difference_fails(compare, base, head, reason):
    result = compare(base, head)
    assert (result.failed, result.reason) == (True, reason)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (VALUES.sum(0), VALUES[::-1].sum(0)),
        (VALUES @ VALUES.T, VALUES[:, ::-1] @ VALUES[:, ::-1].T),
        (VALUES, np.asfortranarray(VALUES).astype("float64")),
        (VALUES.ravel(), VALUES.ravel().tolist()),
        (edited((5, 5), np.nan), edited((5, 5), np.nan)),
        (np.float32(0.1), 0.1),
        ({"a": 1, "b": []}, {"new": 3, "b": [], "a": 1}),
        ({"w": VALUES, "v": VALUES, "unused": VALUES * 1e-9}, {"w": VALUES, "v": VALUES, "unused": VALUES * -1e-9}),
        (np.empty((0, 3)), np.empty((0, 3))),
        (np.full(999, 1e300), np.full(999, 1e300)),
    ],
)
def test_rounding_and_layout_do_not(compare, base, head):
    assert compare(base, head).finding == "same"


def test_the_result_names_the_part_the_first_step_and_the_size(record):
    base, head = (record(*({"loss": each, "lr": 1} for each in losses)) for losses in ((4, 3.0, 2.0), (4, 3.3, 3.0)))
    result = judge_checks([(base, head)] * 6).results[0]
    assert (result.part, result.step, result.base, result.head, result.steps) == ("['loss']", 1, "3", "3.3", 3)
    assert (result.size, result.largest) == pytest.approx((0.1, 1 / 3))


def test_the_bases_tolerance_counts_and_the_heads_does_not(record, compare):
    assert compare(VALUES, VALUES * 1.009, rtol=0.01).finding == "same"
    assert compare(VALUES, VALUES * 1.03, rtol=0.01).failed
    assert compare([1.0] * 20, [1.0] * 19 + [1.11], atol=0.1).failed
    assert compare(1.0, 1 + 1e-12, rtol=0).failed
    assert judge_checks([(record(1.0), record(2.0, rtol=10, gate=False))] * 6).has_failed
    assert not judge_checks([(record(1.0, gate=False), record(2.0))] * 6).has_failed


def test_what_cannot_be_read_is_never_passed_silently(compare):
    assert (compare(object(), object()).finding, compare(object(), object()).base) == ("unchecked", "a object")
    partly = compare(Output(1.0, object()), Output(1.0, object()))
    assert (partly.finding, partly.reason, partly.part) == ("same", "unread", ".cache")
    loop = []
    loop.append(loop)
    assert compare(loop, loop).reason == "unread"


def test_a_noisy_base_widens_the_allowance_and_a_random_one_says_so(record):
    generator = np.random.default_rng(1)

    def noisy(mean, noise):
        return lambda: record(*generator.normal(mean, noise, 2))

    assert {until_decided(noisy(1, 1e-3), noisy(1, 1e-3)).finding for _ in range(10)} == {"same"}
    assert until_decided(noisy(1, 1e-3), noisy(1.02, 1e-3)).failed
    assert until_decided(noisy(1, 0.05), noisy(1, 0.05)).finding == "random"
    assert until_decided(noisy(1, 0.05), noisy(9, 0.05)).failed


@pytest.mark.long
def test_a_base_with_a_few_possible_results_fails_at_most_one_unchanged_build_in_a_hundred(record):
    generator, results = np.random.default_rng(2), (record(1.0), record(1.001))
    for chance in (0.5, 0.2):

        def process(chance=chance):
            return results[generator.random() < chance]

        assert sum(until_decided(process, process).failed for _ in range(1000)) <= 10


def test_a_head_that_is_sometimes_wrong_is_reported_and_one_nan_fails(record):
    good = record(1.0)
    for wrong, finding in ((2.0, "unsteady"), (np.nan, "differs")):
        heads = iter([record(wrong)])
        assert until_decided(lambda: good, lambda heads=heads: next(heads, good)).finding == finding


def test_one_nan_fails_beside_the_bases_own_infinities(record):
    good, heads = record(masked(VALUES)), iter([record(masked(edited((5, 0), np.nan)))])
    assert until_decided(lambda: good, lambda: next(heads, good)).failed


def test_no_piece_of_a_long_key_is_reported(compare):
    secret = "hunter2" * 40
    result = compare({"tokens": {secret: 1}}, {"tokens": {secret: 2}})
    assert result.failed
    assert "hunter2" not in result.model_dump_json()


def test_sides_that_ran_unequal_numbers_of_steps_are_described_so(record, monkeypatch):
    base = record(2.0)
    monkeypatch.setattr(position, "earlier_steps", 3)
    result = judge_checks([(base, record(1.0))] * 6).results[0]
    assert (result.base, result.head) == ("2 after 0 steps", "1 after 3 steps")


def test_the_rank_comes_from_the_process_group_or_else_from_usable_variables(record, monkeypatch):
    monkeypatch.setenv("RANK", "-1")
    monkeypatch.setenv("WORLD_SIZE", "-1")
    assert [place.rank for place in record(1).records["out"]] == [0]
    group = SimpleNamespace(
        is_available=lambda: True, is_initialized=lambda: True, get_rank=lambda: 2, get_world_size=lambda: 4
    )
    monkeypatch.setitem(sys.modules, "torch.distributed", group)
    assert [place.rank for place in record(1).records["out"]] == [2]


def test_an_earlier_failure_is_cleared_only_if_it_was_in_every_pair_and_is_now_in_none(record):
    good, always = record(1.0), CheckResult(name="out", finding="differs", pairs=5, differing_pairs=5)
    sometimes = always.model_copy(update={"differing_pairs": 1})
    assert until_decided(lambda: good, lambda: good, [always]).finding == "same"
    assert until_decided(lambda: good, lambda: good, [sometimes]).stands
    assert judge_checks([(good, good)] * 3, [always]).results[0].stands
    assert judge_checks([(record(), good)] * 6, [always], is_base_broken=True).results[0].stands


def test_a_summary_takes_bounded_memory_and_does_not_depend_on_the_chunks(monkeypatch):
    large = np.broadcast_to(VALUES.T, (200, 70, 300))  # 34 MB as float64
    tracemalloc.start()
    summarise(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6
    whole = summarise(VALUES)
    monkeypatch.setattr(sketches, "_HOST_CHUNK", 50)
    assert summarise(VALUES) == whole


@pytest.mark.parametrize(
    "part",
    [{"values": "AAAAAAAA+H8="}, {"values": "AAAA"}, {"values": "A" * 8000}, {"values": 3}, {"norms": "AAAAAAAAAAA="}],
)
def test_lines_that_the_kit_would_not_write_are_refused(part):
    with pytest.raises(ValueError, match="parts"):
        read_recording([json.dumps({"name": "out", "parts": [{"path": "", **part}]}).encode()], {})


def test_mistaken_arguments_are_refused_by_hand_too():
    with pytest.raises(TypeError, match="name comes first"):
        check(VALUES, "out")
    with pytest.raises(ValueError, match="at least 0"):
        check("out", 1, rtol=-1)


@pytest.mark.long
def test_torchs_tensors_are_read_without_disturbing_it(compare):
    import torch

    values = torch.from_numpy(VALUES)
    kinds = [
        lambda x: x.t(),
        lambda x: x.clone().requires_grad_() * 2,
        lambda x: x.bfloat16(),
        lambda x: x.to(torch.float8_e4m3fn),
        lambda x: x > 0,
        lambda x: (x * 100).long(),
        lambda x: torch.complex(x, x).conj(),
        lambda x: x.relu().to_sparse(),
        lambda x: torch.nested.nested_tensor([x[:9], x[9:]], layout=torch.jagged),
        lambda x: x[7].sum(),
    ]
    state, wrong = torch.get_rng_state(), values.clone()
    wrong[7] *= -3
    for kind in kinds:
        assert compare(kind(values), kind(values)).finding == "same"
        assert compare(kind(values), kind(wrong)).failed
    assert compare(values, VALUES).finding == "same"
    assert compare(values, torch.from_numpy(edited(0, np.inf))).head == "float32[300, 70] with 70 +inf"
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.long
def test_jaxs_arrays_are_read(compare):
    require(importlib.util.find_spec("jax"), "JAX")
    from jax import numpy as jnp

    for dtype in ("float32", "bfloat16", "int32"):
        assert compare(jnp.asarray(VALUES * 9, dtype), jnp.asarray(VALUES * 9, dtype)).finding == "same"
        assert compare(jnp.asarray(VALUES * 9, dtype), jnp.asarray(edited(7, 0) * 9, dtype)).failed


@pytest.mark.parametrize(("amplified", "finding"), [(1e-6, "differs"), (1e-3, "same"), (0.1, "random")])
def test_a_difference_that_nudged_weights_also_cause_is_rounding(record, monkeypatch, amplified, finding):
    monkeypatch.setattr(arithmetic.Arithmetic, "lowest_precision", lambda self: setattr(self, "has_weights", True))
    head = record(1.0, 1.002)
    pairs = [(record(1.0, 1.0), head)] * 6
    assert (judge_checks(pairs).wants, judge_checks(pairs).has_failed) == (Need.NUDGED_PAIR, False)
    monkeypatch.setenv("PACEGATE_NUDGE", "1")
    pairs += [(record(1.0, 1 + amplified * each), head) for each in (-1, -0.5, 0, 0.2, 0.5, 1)]
    assert (judge_checks(pairs).results[0].finding, judge_checks(pairs).wants) == (finding, Need.NOTHING)


@pytest.mark.long
@pytest.mark.parametrize("train", [True, False])
def test_the_ready_made_loop_shows_a_difference_without_failing(tmp_path, monkeypatch, train):
    import torch

    from pacegate_bench.torch.workload import drive, make_step

    def process(side, activation):
        monkeypatch.setenv(PATH_VARIABLE, f"{tmp_path}/{side}")
        monkeypatch.setattr(recorder, "recorder", recorder.Recorder())
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(4, 4), activation)
        step = make_step(model, torch.device("cpu"), train=train, dtype=torch.float32)
        drive([Step(0, 1)], step, iter([(torch.randn(8, 4), None)]))
        return read_recording(next(tmp_path.glob(f"{side}*")).read_bytes().splitlines(), {})

    verdict = judge_checks([(process("base", torch.nn.ReLU()), process("head", torch.nn.Identity()))] * 3)
    assert (verdict.results[0].differs, verdict.results[0].failed, verdict.wants) == (True, False, Need.NOTHING)
