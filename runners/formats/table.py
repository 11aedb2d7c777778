"""Every format that is detected. To add one, write its module in tools/ and give it a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from runners.formats import native
from runners.formats.entries import Entries
from runners.formats.metric import Hints
from runners.formats.tools import (
    action_benchmark,
    asv,
    asv_console,
    bencher,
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
    mllog,
    nvbench,
    pyperf,
    pytest_benchmark,
    pytest_codspeed,
    tqdm,
    training_summaries,
    vllm,
)


class LogFormat(NamedTuple):
    """It is recognised by yielding anything."""

    name: str
    entries: Callable[[str], Entries]
    is_last_resort: bool = False


class HintedFormat(NamedTuple):
    """A log that is understood with the help of what else is known of the run, such as the files that it left."""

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
    HintedFormat(asv.NAME, asv_console.entries),
    HintedFormat(pytest_codspeed.NAME, pytest_codspeed.printed_entries),
    LogFormat("criterion", criterion.printed_entries),
    LogFormat("MLPerf", mllog.entries),
    LogFormat("dllogger", dllogger.printed_entries),
    LogFormat("dllogger", dllogger.entries),  # after the console's rounded figures, so that these supersede them
    LogFormat("Hugging Face Trainer", hf_trainer.printed_entries),
    LogFormat("training summary", training_summaries.entries),
    LogFormat("LCOV", lcov.entries),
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
    JsonFormat("vLLM", vllm.recognises, vllm.entries),
    JsonFormat("Hugging Face Trainer", hf_trainer.recognises, hf_trainer.entries),
    JsonFormat("github-action-benchmark", action_benchmark.recognises, action_benchmark.entries),
    JsonFormat("Bencher", bencher.recognises, bencher.entries),
    XmlFormat("JUnit", ("testsuites", "testsuite"), junit.entries),
    XmlFormat("Cobertura", ("coverage",), cobertura.entries),
)

LOG_FORMATS = [each for each in FORMATS if isinstance(each, LogFormat) and each is not NATIVE]
HINTED_FORMATS = [each for each in FORMATS if isinstance(each, HintedFormat)]
JSON_FORMATS = [each for each in FORMATS if isinstance(each, JsonFormat)]
XML_FORMATS = {root: each for each in FORMATS if isinstance(each, XmlFormat) for root in each.roots}
