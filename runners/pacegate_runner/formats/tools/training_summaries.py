"""The closing lines of tf_cnn_benchmarks and of DALI's ResNet example. The rows before them are running averages."""

from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.numerals import is_number, number

_SUMMARIES = {
    "total images/sec:": ("total images/sec", "images/s"),
    "##Perf": ("throughput", "images/s"),
    "##Top-1": ("top1", "%"),
    "##Top-5": ("top5", "%"),
}


def entries(log: str) -> Entries:
    for marker, (name, unit) in _SUMMARIES.items():
        for line in lines_with(log, marker):
            words = line.text.partition(marker)[2].split(maxsplit=1)
            if words and is_number(words[0]):
                yield Sample(name, number(words[0], line.place), unit, "higher", supersedes=True)
