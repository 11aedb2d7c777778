"""Lists the result formats that Pacegate detects. To add one, write its module in tools/ and give it a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from pacegate_runner.formats import native
from pacegate_runner.formats.entries import Entries
from pacegate_runner.formats.metric import Hints
from pacegate_runner.formats.tools import (
    action_benchmark,
    asv,
    asv_console,
    bencher,
    catch2,
    cobertura,
    criterion,
    dllogger,
    go,
    google_benchmark,
    hf_trainer,
    hyperfine,
    jmh,
    junit,
    lcov,
    libtest,
    llama_bench,
    mllog,
    nccl_tests,
    nvbench,
    pyperf,
    pytest_benchmark,
    pytest_codspeed,
    timm,
    torch_benchmark,
    tqdm,
    training_steps,
    training_summaries,
    trtexec,
    vllm,
    vllm_console,
)


class LogFormat(NamedTuple):
    """A format that is found in a log. It counts as recognised if its reader yields anything."""

    name: str
    entries: Callable[[str], Entries]
    is_last_resort: bool = False  # tried only if no other format was recognised


class HintedFormat(NamedTuple):
    """A log format whose reader also takes the config's `Hints`. It is skipped if the same tool's JSON was found."""

    name: str
    entries: Callable[[str, Hints], Entries]


class JsonFormat(NamedTuple):
    name: str
    recognises: Callable[[Any], bool]
    entries: Callable[[Any], Entries]


class XmlFormat(NamedTuple):
    name: str
    roots: tuple[str, ...]
    entries: Callable[[Element], Entries]


NATIVE = LogFormat("Pacegate", native.entries)

FORMATS = (
    NATIVE,
    HintedFormat("Go", go.entries),
    HintedFormat(vllm.NAME, lambda log, _: vllm_console.entries(log)),
    HintedFormat(asv.NAME, asv_console.entries),
    HintedFormat(pytest_codspeed.NAME, pytest_codspeed.printed_entries),
    LogFormat("criterion", criterion.printed_entries),
    LogFormat("libtest", libtest.entries),
    LogFormat("Catch2", catch2.printed_entries),
    LogFormat("torch.utils.benchmark", torch_benchmark.entries),
    LogFormat("nccl-tests", nccl_tests.entries),
    LogFormat("trtexec", trtexec.entries),
    LogFormat("llama-bench", llama_bench.printed_entries),
    LogFormat("torchtitan", training_steps.torchtitan_entries),
    LogFormat("Megatron", training_steps.megatron_entries),
    LogFormat("MLPerf", mllog.entries),
    LogFormat("dllogger", dllogger.printed_entries),
    LogFormat("dllogger", dllogger.entries),  # after the console's rounded figures, so that these supersede them
    LogFormat("Hugging Face Trainer", hf_trainer.printed_entries),
    LogFormat("training summary", training_summaries.entries),
    LogFormat("LCOV", lcov.entries),
    LogFormat("pytest-benchmark", pytest_benchmark.printed_entries, is_last_resort=True),
    LogFormat("tqdm", tqdm.entries, is_last_resort=True),
    JsonFormat("Google Benchmark", google_benchmark.recognises, google_benchmark.entries),
    JsonFormat(pytest_codspeed.NAME, pytest_codspeed.recognises, pytest_codspeed.entries),
    JsonFormat(asv.NAME, asv.recognises, asv.entries),
    JsonFormat("pytest-benchmark", pytest_benchmark.recognises, pytest_benchmark.entries),
    JsonFormat("hyperfine", hyperfine.recognises, hyperfine.entries),
    JsonFormat("pyperf", pyperf.recognises, pyperf.entries),
    JsonFormat("criterion", criterion.is_identity, lambda _: iter(())),  # benchmark.json holds only a name
    JsonFormat("JMH", jmh.recognises, jmh.entries),
    JsonFormat("NVBench", nvbench.recognises, nvbench.entries),
    JsonFormat(vllm.NAME, vllm.recognises, vllm.entries),
    JsonFormat("llama-bench", llama_bench.recognises, llama_bench.entries),
    JsonFormat("timm", timm.recognises, timm.entries),
    JsonFormat("Hugging Face Trainer", hf_trainer.recognises, hf_trainer.entries),
    JsonFormat("github-action-benchmark", action_benchmark.recognises, action_benchmark.entries),
    JsonFormat("Bencher", bencher.recognises, bencher.entries),
    XmlFormat("JUnit", ("testsuites", "testsuite"), junit.entries),
    XmlFormat("Catch2", ("Catch2TestRun", "Catch"), catch2.entries),
    XmlFormat("Cobertura", ("coverage",), cobertura.entries),
)

LOG_FORMATS = [each for each in FORMATS if isinstance(each, LogFormat) and each is not NATIVE]
HINTED_FORMATS = [each for each in FORMATS if isinstance(each, HintedFormat)]
JSON_FORMATS = [each for each in FORMATS if isinstance(each, JsonFormat)]
XML_FORMATS = {root: each for each in FORMATS if isinstance(each, XmlFormat) for root in each.roots}
