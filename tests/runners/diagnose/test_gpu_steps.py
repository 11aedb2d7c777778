"""Counts and causes on a GPU, from traces in the format that torch's profiler writes there."""

import json

import pytest

from pacegate_runner.diagnose import slowdown
from pacegate_runner.diagnose.causes import find_causes
from pacegate_runner.diagnose.costs import Frame
from pacegate_runner.diagnose.events import read_events
from pacegate_runner.diagnose.lines import Lines
from pacegate_runner.diagnose.observations import CountedStep, Profile
from pacegate_runner.diagnose.traced_step import read_step
from pacegate_runner.workspace.change import Change

MAIN, AUTOGRAD, LOADER = 11, 12, 13
STACKS = [(Frame("net.py", line),) for line in (1, 2, 3)] + [None]  # the last is `pacegate_bench.check`


def span(cat, name, start, length, tid=MAIN, **args):
    return {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": tid, "ts": start, "dur": length, "args": args}


def mark(name, time):
    return span("cpu_op", f"pacegate:{name}", time, 0.1)


def queued(call, time, cat, name, start, length, tid=MAIN):
    return [
        span("cuda_runtime", call, time, 1, tid, correlation=time),
        span(cat, name, start, length, 7, correlation=time),
    ]


def step(backward_kernel=100, reads_loss=False):
    sequence = {"Sequence number": 5, "Fwd thread id": 0}
    read = [
        span("cpu_op", "aten::item", 41, 8),
        span("cpu_op", "aten::_local_scalar_dense", 42, 6),
        *queued("cudaMemcpyAsync", 43, "gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 1200, 2),
        span("cuda_runtime", "cudaStreamSynchronize", 45, 2, correlation=45),
    ]
    events = [
        mark(0, 10),
        span("cpu_op", "aten::linear", 11, 10, **sequence),
        span("cpu_op", "aten::addmm", 12, 8, **sequence),
        *queued("cudaLaunchKernel", 13, "kernel", "gemm", 1000, 100),
        *queued("cudaGraphLaunch", 25, "kernel", "first", 1050, 100),  # overlaps on another stream
        span("kernel", "second", 1150, 10, 8, correlation=25),
        *queued("cudaMemcpyAsync", 27, "gpu_memcpy", "Memcpy DtoD (Device -> Device)", 1160, 10),
        *queued("cudaMemcpyAsync", 28, "gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 1170, 10, LOADER),
        mark(1, 40),
        span("cpu_op", "aten::item", 40.2, 0.5),  # of a tensor on the host
        *(read if reads_loss else ()),
        mark(2, 50),
        span(
            "cpu_op",
            "autograd::engine::evaluate_function: AddmmBackward0",
            51,
            10,
            AUTOGRAD,
            **sequence | {"Fwd thread id": 1},
        ),
        span("cpu_op", "aten::mm", 52, 5, AUTOGRAD),
        *queued("cudaLaunchKernel", 53, "kernel", "gemm", 1300, backward_kernel, AUTOGRAD),
        mark(3, 70),
        span("cpu_op", "aten::to", 71, 5),
        *queued("cudaMemcpy", 72, "gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 2000, 50),
        mark("end", 80),
        span("cuda_runtime", "cudaDeviceSynchronize", 81, 3000, correlation=81),
    ]
    parsed = read_events(json.dumps({"traceEvents": events[::-1]}).encode())
    return CountedStep(5, parsed, read_step(parsed, STACKS), [], [])


def test_only_the_steps_own_work_is_counted():
    counts = step().counts
    assert (counts.operator_calls, counts.kernel_launches, counts.host_syncs, counts.copies) == (3, 3, 0, 0)
    assert counts.device_seconds == pytest.approx(270e-6)


def test_a_new_sync_is_on_the_host_and_is_traced_to_its_line():
    base, head = step(), step(reads_loss=True)
    (cause,) = find_causes(Lines(Change()), (base, head), None)

    assert (head.counts.host_syncs, head.counts.copies) == (1, 1)
    assert (cause.kind, cause.name, cause.location.line, cause.head_calls) == ("sync", "aten::item", 2, 1)
    assert slowdown.slower_on(base, head, Profile(step_seconds=300e-6), 0.05) == "host"


def test_a_slower_backward_kernel_is_on_the_device_and_is_traced_to_the_forward_line():
    steps = step(), step(backward_kernel=160)
    (cause,) = find_causes(Lines(Change()), steps, slowdown.device_times(*steps))

    assert (cause.kind, cause.name, cause.location.line) == ("operator", "aten::mm", 1)
    assert cause.head_seconds - cause.base_seconds == pytest.approx(60e-6)
    assert slowdown.slower_on(*steps, Profile(step_seconds=300e-6), 0.2) == "device"
    assert slowdown.slower_on(*steps, Profile(step_seconds=3000e-6), 0.2) == "host"  # the GPU was mostly idle
