"""Small results in each format, written for these tests, each with what is in it: {name: (value, unit, better)}."""

import json
from typing import NamedTuple


class Case(NamedTuple):
    text: str
    metrics: dict
    failed: tuple = ()
    skipped: tuple = ()
    left_out: tuple = ()


def pretty(document):
    return json.dumps(document, indent=2)


def marked(marker, *records):
    return "".join(f"{marker} {json.dumps(record)}\n" for record in records)


def google_row(name, time, **more):
    return {"name": name, "run_name": name, "real_time": time, "cpu_time": time, "time_unit": "us", **more}


def event(key, value=None, time_ms=0, **metadata):
    return {"key": key, "value": value, "time_ms": time_ms, "metadata": metadata}


def dll_row(step, **data):
    return {"type": "LOG", "step": step, "data": data}


def nvbench_summary(tag, value):
    return {"tag": tag, "data": [{"name": "value", "value": value}]}


def serving_summary(*rows):
    lines = ("{:<40} {:<10}".format(*row.replace(": ", ":|").split("|")) if ": " in row else row for row in rows)
    return "\n".join([" Serving Benchmark Result ".center(50, "="), *lines, "=" * 50, ""])


NAN = float("nan")

# fmt: off
CASES = {
    "native": Case(
        marked("[rank0]: PACEGATE_METRIC",
               {"name": "step", "value": 1, "unit": "ms"}, {"name": "step", "value": 3000, "unit": "us"},
               {"name": "step", "value": 90, "unit": "ms"}, {"name": "hits", "value": 0, "better": "higher"},
               {"name": "loss", "value": NAN})
        + """    print(f'PACEGATE_METRIC {{"name": {name}}}')\n""",
        {"step": (3, "ms", "lower"), "hits": (0, "", "higher")}, failed=("loss",)),
    "google benchmark": Case(
        pretty({"context": {}, "benchmarks": [
            google_row("a", 1, retries=2), google_row("a", 3, retries=2), google_row("a", 50, aggregate_name="cv"),
            google_row("b", 9, aggregate_name="mean"), google_row("b", 7, aggregate_name="median"),
            google_row("c", 0, error_occurred=True), google_row("d", 0, skipped=True),
            {"name": "a_BigO", "aggregate_name": "BigO"}]}),
        {"a:real_time": (2, "us", "lower"), "a:cpu_time": (2, "us", "lower"),
         "b:real_time": (7, "us", "lower"), "b:cpu_time": (7, "us", "lower")},
        failed=("c",), skipped=("d",), left_out=("a:retries",)),
    "pytest-benchmark": Case(
        pretty({"benchmarks": [{"name": "t", "fullname": f"{file}::t", "stats": {"median": median, "ops": 9}}
                               for file, median in (("a.py", 0.5), ("b.py", 2))]}),
        {"a.py::t": (0.5, "s", "lower"), "b.py::t": (2, "s", "lower")}),
    "hyperfine": Case(
        pretty({"results": [{"command": "/tmp/old/app -q", "median": 2, "exit_codes": [0, "0"]},
                            {"command": "/tmp/new/app -q", "median": 3},
                            {"command": "crash", "median": 0.001, "exit_codes": [0, None]}]}),
        {"app -q": (2, "s", "lower"), "app -q (2)": (3, "s", "lower")}, failed=("crash",)),
    "pyperf": Case(
        pretty({"metadata": {"name": "lone", "unit": "byte"},
                "benchmarks": [{"runs": [{"warmups": [[1, 99]]}, {"values": [1, 2]}, {"values": [6]}]}]}),
        {"lone": (2, "B", "lower")}),
    "jmh": Case(
        pretty([{"benchmark": "B.m", "mode": "sample", "params": {"n": "1", "k": "x"},
                 "primaryMetric": {"score": 4, "scoreError": "NaN", "scoreUnit": "ms/op"},
                 "secondaryMetrics": {"gc.alloc.rate": {"score": 9, "scoreUnit": "MB/sec"},
                                      "gc.alloc.rate.norm": {"score": 16, "scoreUnit": "B/op"}}},
                {"benchmark": "B.m", "mode": "thrpt",
                 "primaryMetric": {"score": 4, "scoreUnit": "ops/s", "rawData": [[1, 2], [9]]}}]),
        {"B.m[k=x,n=1]:sample": (4, "ms/op", "lower"), "B.m:thrpt": (2, "ops/s", "higher"),
         "B.m[k=x,n=1]:sample:gc.alloc.rate.norm": (16, "B/op", "lower")},
        left_out=("B.m[k=x,n=1]:sample:gc.alloc.rate",)),
    "nvbench": Case(
        pretty({"benchmarks": [{"name": "copy", "states": [
            {"name": "N=1", "summaries": [nvbench_summary("nv/cold/time/gpu/mean", "0.25"),
                                          nvbench_summary("nv/cold/walltime", "9")]},
            {"name": "N=2", "is_skipped": True, "summaries": None}]}]}),
        {"copy/N=1:nv/cold/time/gpu/mean": (0.25, "s", "lower")}, skipped=("copy/N=2",)),
    "bencher": Case(
        pretty({"parse": {"latency": {"value": 5, "lower_value": 9}, "accuracy": {"value": 0.5}}}),
        {"parse:latency": (5, "ns", "lower"), "parse:accuracy": (0.5, "", "higher")}),
    "github-action-benchmark": Case(
        pretty([{"name": "Serve", "unit": "req/s", "value": 7, "range": "5%"}]), {"Serve": (7, "req/s", "higher")}),
    "trainer state": Case(
        pretty({"log_history": [{"loss": 3, "step": 1}, {"loss": 2}, {"train_runtime": 8, "total_flos": 1}]}),
        {"loss": (2, "", "lower"), "train_runtime": (8, "s", "lower")}),
    "trainer console": Case(
        "{'loss': 9.0}\n{'train_runtime': 8.5, 'train_samples_per_second': '4.0', 'train_loss': nan, 'epoch': 1.0}\n",
        {"train_runtime": (8.5, "s", "lower"), "train_samples_per_second": (4, "samples/s", "higher")},
        failed=("train_loss",)),
    "vllm serving": Case(
        pretty({"model_id": "/models/m", "request_rate": "inf", "completed": 5, "num_prompts": 5, "std_ttft_ms": 1,
                "request_throughput": 2, "output_throughput": 90, "request_goodput:": None, "p99_ttft_ms": 30}),
        {"m[request_rate=inf]:request_throughput": (2, "req/s", "higher"),
         "m[request_rate=inf]:output_throughput": (90, "tok/s", "higher"),
         "m[request_rate=inf]:p99_ttft_ms": (30, "ms", "lower")}, left_out=("m[request_rate=inf]:std_ttft_ms",)),
    "vllm with lost requests": Case(
        pretty({"model_id": "m", "completed": 4, "num_prompts": 5, "request_throughput": 2, "output_throughput": 9}),
        {}, failed=("m",)),
    "vllm latency": Case(pretty({"avg_latency": 2, "latencies": [1, 3]}), {"avg_latency": (2, "s", "lower")}),
    "go": Case(
        "pkg: a\nBenchmarkX-8 \t 10 \t 5 ns/op \t 0 B/op\nBenchmarkY-8 \t noise\n  10 \t 6 ns/op\n"
        "--- FAIL: BenchmarkZ-8\n"
        "pkg: b\nBenchmarkX 10 7 ns/op\nBenchmarkX-2 10 4 ns/op\n--- SKIP: BenchmarkS\nFAIL\tc [build failed]\n",
        {"a.BenchmarkX:ns/op": (5, "ns/op", "lower"), "a.BenchmarkX:B/op": (0, "B/op", "lower"),
         "a.BenchmarkY:ns/op": (6, "ns/op", "lower"), "b.BenchmarkX:ns/op": (7, "ns/op", "lower"),
         "b.BenchmarkX-2:ns/op": (4, "ns/op", "lower")},
        failed=("a.BenchmarkZ", "c"), skipped=("b.BenchmarkS",)),
    "criterion": Case(
        "2031-01-02T03:04:05.6Z \x1b[32mfib 2\x1b[0m   time:   [990.0 ns 1.1 µs 1.2 µs]\nlong/name\n"
        "    time:   [1 ms 2 ms 3 ms]\n    thrpt:  [4 MiB/s 5 MiB/s 6 MiB/s]\n"
        "  change:\n    time:   [1.0% 2.0% 3.0%]\n",
        {"fib 2:time": (1.1, "us", "lower"), "long/name:time": (2, "ms", "lower"),
         "long/name:thrpt": (5, "MiB/s", "higher")}),
    "mlperf training": Case(
        marked(":::MLLOG", event("submission_benchmark", "rnnt"), event("run_start", time_ms=10),
               event("run_start", time_ms=12), event("eval_accuracy", 0.5), event("eval_accuracy", 0.1),
               event("run_stop", time_ms=50, status="success")),
        {"time_to_train": (40, "ms", "lower"), "eval_accuracy": (0.1, "", "lower")}),
    "mlperf aborted": Case(
        marked(":::MLLOG", event("run_start"), event("tracked_stats", {"throughput": 5}),
               event("run_stop", status="aborted")),
        {"throughput": (5, "samples/s", "higher")}, failed=("time_to_train",)),
    "mlperf invalid": Case(
        marked(":::MLLOG", event("result_validity", "INVALID"), event("result_samples_per_second", 5)),
        {}, failed=("result_validity",)),
    "dllogger appended": Case(
        marked("DLLL", {"type": "METADATA", "metric": "q", "metadata": {"GOAL": "MAXIMIZE", "unit": None}},
               dll_row([], q=1, old_loss=1), dll_row([0, 1], q=NAN), dll_row([], q=2, lr=0.1)),
        {"q": (2, "", "higher")}, left_out=("lr",)),
    "dllogger unfinished": Case(marked("DLLL", dll_row([], loss=1), dll_row([0], loss=2)), {}, failed=("summary",)),
    "dllogger console": Case(
        "DLL 2031-01-02 03:04:05.6 - (0,) ips : 1.0 images/s\n"
        "DLL 2031-01-02 03:04:06.6 - () ips : 2.5 images/s loss : 0.5 None top1 : 70 %\n",
        {"ips": (2.5, "images/s", "higher"), "loss": (0.5, "", "lower"), "top1": (70, "%", "higher")}),
    "training summaries": Case(
        "10\timages/sec: 1.0 +/- 0.1\ntotal images/sec: 8.5\n##Top-1 70.1\n##Top-5 90\n##Perf  1200.5\n"
        "\rtrain: 100%|##| 3/3 [00:01<00:00,  3.00it/s]\n",
        {"total images/sec": (8.5, "images/s", "higher"), "top1": (70.1, "%", "higher"), "top5": (90, "%", "higher"),
         "throughput": (1200.5, "images/s", "higher")}),
    "tqdm": Case(
        "\rEpoch 1:   0%| | 0/4 [00:00<?, ?it/s]\rEpoch 1:  25%|# | 1/4 [00:00<00:01,  2.00it/s]"
        "\rEpoch 2: 100%|##| 4/4 [00:16<00:00,  4.00s/it, loss=0.5]\n"
        "\rload: 100%|##| 50.0k/50.0k [00:04<00:00, 12.6kimg/s]\n\r30keys [00:24,  1.25keys/s]\n",
        {"Epoch": (0.25, "it/s", "higher"), "load": (12600, "img/s", "higher"),
         "progress": (1.25, "keys/s", "higher")}),
    "junit": Case(
        '<testsuites><testsuite time="99">\n<testcase classname="m" name="retried" time="9"><failure/></testcase>\n'
        '<testcase classname="m" name="retried" time="1,234.5"><properties><property name="step_ms" value="3"/>'
        '<property name="seed" value="1"/><property name="host" value="x"/></properties></testcase>\n'
        '<testcase classname="m" name="bad" time="1"><error message="no"/></testcase></testsuite>\n'
        '<testsuite><testcase classname="m" name="off"><skipped/></testcase></testsuite></testsuites>',
        {"m.retried:time": (1234.5, "s", "lower"), "m.retried:step_ms": (3, "ms", "lower")},
        failed=("m.bad",), skipped=("m.off",), left_out=("m.retried:seed",)),
    "cobertura": Case(
        '<?xml version="1.0"?>\n<!DOCTYPE coverage SYSTEM "coverage-04.dtd">\n<coverage line-rate="0.33" '
        'lines-covered="1" lines-valid="3" branch-rate="0" branches-covered="0" branches-valid="0"></coverage>',
        {"line_coverage": (100 / 3, "%", "higher")}),
    "lcov": Case(
        "SF:a\nFN:1,f\nFN:2,3,g\nFNDA:1,f\nDA:1,1\nDA:2,0\nDA:3,0\nBRDA:1,0,a, b,-\nBRDA:1,0,c,2\nend_of_record\n"
        "SF:a\nDA:1,0\nDA:2,5\nend_of_record\nSF:b\nLF:1\nLH:1\nend_of_record\n",
        {"line_coverage": (75, "%", "higher"), "branch_coverage": (50, "%", "higher"),
         "function_coverage": (50, "%", "higher")}),
    "vllm console": Case(
        serving_summary("Successful requests: 10", "Failed requests: 0", "Request rate configured (RPS): 1.50",
                        "Benchmark duration (s): 300.00", "Request throughput (req/s): 0.03",
                        "Output token throughput (tok/s): 21.50", "Peak output token throughput (tok/s): 90.00",
                        "-------Time to First Token-------", "P99.9 TTFT (ms): 80.25"),
        {"[request_rate=1.5]:duration": (300, "s", "lower"),
         "[request_rate=1.5]:request_throughput": (1 / 30, "req/s", "higher"),
         "[request_rate=1.5]:output_throughput": (21.5, "tok/s", "higher"),
         "[request_rate=1.5]:p99.9_ttft_ms": (80.25, "ms", "lower")},
        left_out=("[request_rate=1.5]:peak_output_token_throughput",)),
    "sglang console": Case(
        serving_summary("Backend: sglang", "Traffic request rate: inf", "Max request concurrency: not set",
                        "Successful requests: 8", "Input token throughput (tok/s): 70.00",
                        "Mean E2E Latency (ms): 900.00"),
        {"[request_rate=inf,completed=8]:input_throughput": (70, "tok/s", "higher"),
         "[request_rate=inf,completed=8]:mean_e2e_latency_ms": (900, "ms", "lower")}),
    "vllm offline": Case(
        "Throughput: 2.50 requests/s, 640.00 total tokens/s, 320.00 output tokens/s\nAvg latency: 1.25 seconds\n",
        {"requests_per_second": (2.5, "req/s", "higher"), "tokens_per_second": (640, "tok/s", "higher"),
         "output_tokens_per_second": (320, "tok/s", "higher"), "avg_latency": (1.25, "s", "lower")}),
    "nccl-tests": Case(
        "# Collective test starting: all_reduce_perf\n"
        "#   size  count   type  redop  root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong\n"
        "#    (B)  (elements)                    (us)  (GB/s)  (GB/s)             (us)  (GB/s)  (GB/s)\n"
        "       0      0  float    sum    -1     0.10    0.00    0.00       0     0.10    0.00    0.00       0\n"
        "       8      2  float    sum    -1node-1:7:9 [0] NCCL INFO Connected all rings\n"
        "    12.50    0.00    0.00    N/A    11.25    0.00    0.00    N/A\n"
        "    4096   1024  float    sum    -1  1.0e+07    0.20    0.35       0    20.00    0.20    0.35       3\n"
        "# Out of bounds values : 1 FAILED\n# Avg bus bandwidth    : 0.175 \n",
        {"all_reduce_perf[size=8,type=float,redop=sum]:out-of-place": (12.5, "us", "lower"),
         "all_reduce_perf[size=8,type=float,redop=sum]:in-place": (11.25, "us", "lower"),
         "all_reduce_perf[size=4096,type=float,redop=sum]:out-of-place": (1e7, "us", "lower")},
        failed=("all_reduce_perf[size=4096,type=float,redop=sum]:in-place", "all_reduce_perf"),
        left_out=("all_reduce_perf[size=8,type=float,redop=sum]:out-of-place:busbw",
                  "all_reduce_perf[size=8,type=float,redop=sum]:in-place:busbw",
                  "all_reduce_perf[size=4096,type=float,redop=sum]:out-of-place:busbw", "all_reduce_perf:avg_busbw")),
    "trtexec": Case(
        "&&&& RUNNING TensorRT.trtexec [TensorRT v100300] # trtexec --onnx=/m/net.onnx --fp16\n"
        + "".join(f"[01/02/2031-03:04:05] [I] {line}\n" for line in (
            "=== Performance summary ===", "Throughput: 400.5 qps",
            "Latency: min = 1 ms, max = 9 ms, mean = 3 ms, median = 2.5 ms, percentile(99%) = 8 ms",
            "H2D Latency: min = 0 ms, max = 0 ms, mean = 0 ms, median = 0 ms",
            "GPU Compute Time: min = 1 ms, max = 9 ms, mean = 3 ms, median = 2.25 ms", "Total Host Walltime: 3 s"))
        + "&&&& FAILED TensorRT.trtexec [TensorRT v100300] # trtexec --loadEngine=b.plan\n",
        {"net.onnx:throughput": (400.5, "qps", "higher"), "net.onnx:latency": (2.5, "ms", "lower"),
         "net.onnx:gpu_compute_time": (2.25, "ms", "lower")},
        failed=("b.plan",),
        left_out=tuple(f"net.onnx:{key}" for key in (
            "latency_mean", "latency_p99", "h2d_latency_mean", "h2d_latency", "gpu_compute_time_mean"))),
    "torchtitan": Case(
        "Resolving data files: 100%|##| 8/8 [00:00<00:00, 900.00it/s]\n"
        + "".join(f"[rank{rank}]:[titan] 2031-01-02 03:04:05,678 - root - INFO - \x1b[31m{kind}step: {step:2}  "
                  f"loss:  7.50000  memory: 40.10GiB(50.60%)  tps: {rate:,}  mfu: N/A\n"
                  for kind, step, rate in (("", 1, 9), ("", 10, 9000), ("validate ", 10, 5), ("", 20, 2500))
                  for rank in (0, 1)),
        {"tps": (19 / (9 / 9000 + 10 / 2500), "tok/s", "higher")}, left_out=("loss", "memory")),
    "megatron": Case(
        "".join(f" [2031-01-02 03:04:05] iteration {step:8}/      30 | elapsed time per iteration (ms): {time} | "
                f"throughput per GPU (TFLOP/s/GPU): 99.5 | lm loss: {loss} | number of nan iterations:   0 |\n"
                for step, time, loss in ((10, 9000.0, "9.1E+00"), (20, 100.0, "8.1E+00"), (30, 300.0, "NAN"))),
        {"iteration_time": (200, "ms", "lower")},
        failed=("lm loss",), left_out=("throughput per GPU", "number of nan iterations")),
    "timm": Case(
        pretty([{"model": "a", "infer_samples_per_sec": 50.5, "infer_step_time": 39.6, "infer_batch_size": 2,
                 "infer_img_size": 160}, {"model": "b", "error": "out of memory"}]),
        {"a[batch_size=2,img_size=160]:infer_samples_per_sec": (50.5, "samples/s", "higher")},
        failed=("b",), left_out=("a[batch_size=2,img_size=160]:infer_step_time",)),
}
# fmt: on
