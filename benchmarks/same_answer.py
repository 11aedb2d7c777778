"""Checked values in real models: planted faults must fail, and equivalent rewrites and unchanged code must pass.

A build's processes are forked from one that has imported the libraries, and go through the real kit and the real
comparison. With --whole, each build is a `pacegate compare` instead. Exits 1 if a fault passes, a rewrite fails, or
more than 1 in 100 unchanged builds fail.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.same_answer_cases import EDITS
from benchmarks.scratch import commit
from pacegate.playground.processes import PACEGATE
from pacegate_bench.checks import PATH_VARIABLE
from pacegate_bench.checks.weights import NUDGE_VARIABLE
from pacegate_bench.torch.compiled_random import EAGER_RANDOM_VARIABLE
from pacegate_bot.messages.build.checks import title
from pacegate_runner.protocol.checks import CheckResult
from pacegate_runner.verdict.check_places import FEWEST_PAIRS, Need
from pacegate_runner.verdict.check_records import Part, Recording, read_recording
from pacegate_runner.verdict.checks import CheckVerdict, judge_checks
from pacegate_runner.workspace.python import KIT

_WORKLOAD = Path(__file__).with_name("same_answer_workload.py")
_MODELS = {"bert": "transformers/models/bert/modeling_bert.py", "resnet": "timm/models/resnet.py"}
_KEEP_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30))  # fewer page faults
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}  # thread pools do not survive a fork
_MODES = ("infer", "train", "infer-bf16", "train-bf16")
_ORDERS = (2**32, 2)  # a new order of summing in every process, as with atomics; or one of two, as from an autotuner


@dataclass(frozen=True)
class Build:
    model: str
    mode: str
    base: str  # the model's source code
    head: str
    seed: int
    orders: int = 1


class Builds:
    def __init__(self, python: str, folder: Path) -> None:
        self._python, self._folder = python, folder
        environment = (
            os.environ | {"PYTHONPATH": str(KIT.parent), "PYTHONWARNINGS": "ignore"} | _KEEP_MEMORY | _ONE_THREAD
        )
        self._sources: dict[str, Path] = {}
        self._recordings: dict[tuple[object, ...], list[Recording]] = defaultdict(list)
        self._forker = subprocess.Popen(
            [python, "-P", _WORKLOAD], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )

    def close(self) -> None:
        self._forker.communicate()

    def source(self, model: str) -> str:
        """Return the installed code of a model, without importing its library."""
        package, _, path = _MODELS[model].partition("/")
        finding = f"import importlib.util; print(importlib.util.find_spec('{package}').origin)"
        return (Path(subprocess.check_output([self._python, "-c", finding], text=True)).parent / path).read_text()

    def forked(self, build: Build) -> Sequence[CheckResult]:
        verdict, is_compiled = self._judged(build)
        if is_compiled and any(each.differing_pairs for each in verdict.results):
            verdict, _ = self._judged(build, **{EAGER_RANDOM_VARIABLE: "1"})
        return verdict.results

    def _judged(self, build: Build, **both: str) -> tuple[CheckVerdict, bool]:
        pairs: list[tuple[Recording, Recording]] = []
        verdict = CheckVerdict()
        while len(pairs) < FEWEST_PAIRS or verdict.wants:
            nudges = verdict.wants is Need.NUDGED_PAIR and len(pairs) >= FEWEST_PAIRS
            nudge = {NUDGE_VARIABLE: str(len(pairs))} if nudges else {}
            pairs.append((self._process(build, build.base, **both, **nudge), self._process(build, build.head, **both)))
            verdict = judge_checks(pairs)
        return verdict, pairs[0][1].is_compiled

    def whole(self, build: Build) -> Sequence[CheckResult]:
        repository = Path(mkdtemp(dir=self._folder))
        commit(repository, {"bench.py": _WORKLOAD.read_text(), "model_code.py": build.base}, "base")
        commit(repository, {"model_code.py": build.head}, "head")
        caches = f"HF_HOME={os.environ.get('HF_HOME') or Path.home() / '.cache/huggingface'} HF_HUB_OFFLINE=1"
        command = f"{caches} OMP_NUM_THREADS=1 python bench.py {build.model} {build.mode} {build.seed} {build.orders}"
        options = "--json", "--python", self._python, "--budget", "20s", "--tolerance", "90%"  # speed is not the point
        arguments = [*PACEGATE, "compare", "base", "head", *options, "--", command]
        done = subprocess.run(arguments, cwd=repository, capture_output=True, text=True)
        if done.returncode > 1:
            raise RuntimeError(done.stdout + done.stderr)
        return [CheckResult.model_validate(each) for each in json.loads(done.stdout)["checks"]]

    def _process(self, build: Build, source: str, **variables: str) -> Recording:
        """Run one process. Reproducible code is run twice, and if both runs agree exactly, that record is reused."""
        key = build.model, build.mode, build.seed, source, *variables.items()
        earlier = self._recordings[key] if build.orders == 1 else []
        if len(earlier) < 2 or _parts(earlier[0]) != _parts(earlier[1]):
            earlier.append(self._fork(build, source, variables))
        return earlier[-1]

    def _fork(self, build: Build, source: str, variables: dict[str, str]) -> Recording:
        if source not in self._sources:
            self._sources[source] = self._folder / f"model_code_{len(self._sources)}.py"
            self._sources[source].write_text(source)
        variables[PATH_VARIABLE] = f"{self._folder}/check-"
        request = build.model, build.mode, str(self._sources[source]), build.seed, build.orders, variables
        assert self._forker.stdout is not None
        print(json.dumps(request), file=self._forker.stdin, flush=True)
        if self._forker.stdout.readline() != "0\n":
            raise RuntimeError(f"{build.model} {build.mode} crashed")
        (written,) = self._folder.glob("check-*")
        lines = written.read_bytes().splitlines()
        written.unlink()
        return read_recording(lines, {})


def _parts(recording: Recording) -> list[Part]:
    return [record.part for records in recording.records.values() for record in records.values()]


def _edited(sources: dict[str, str], modes: Sequence[str], seed: int) -> Iterator[tuple[str, bool, Build]]:
    for edit in EDITS:
        # Under autocast the base is in low precision already.
        for mode in (each for each in modes if not ("float16" in edit.name and "bf16" in each)):
            source = sources[edit.model]
            build = Build(edit.model, mode, source, edit.applied_to(source), seed)
            yield f"{edit.model} {mode}: {edit.name}", edit.is_fault, build


def _described(results: Sequence[CheckResult]) -> str:
    def described(result: CheckResult) -> str:
        if result.differing_pairs:
            return f"{title(result)} ({result.finding}, in {result.differing_pairs} of {result.pairs} pairs)"
        return (
            f"{result.name} {result.finding}{f' at step {result.step}' if result.size else ''} ({result.pairs} pairs)"
        )

    return "; ".join(map(described, results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="one with torch, transformers and timm")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the edits whose label it matches")
    parser.add_argument("--modes", nargs="*", choices=_MODES, default=_MODES)
    parser.add_argument("--unchanged", type=int, default=100, help="how many unchanged builds to run")
    parser.add_argument("--pretrained", action="store_true", help="use the full models for those too, which is slow")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--whole", action="store_true")
    arguments = parser.parse_args()
    wrong, findings = 0, Counter[str]()
    with TemporaryDirectory() as folder:
        builds = Builds(arguments.python, Path(folder))
        judge = builds.whole if arguments.whole else builds.forked
        sources = {model: builds.source(model) for model in _MODELS}
        for label, is_fault, build in _edited(sources, arguments.modes, arguments.seed):
            if re.search(arguments.only, label):
                results = judge(build)
                is_right = results[0].failed == is_fault
                wrong += not is_right
                print(f"{'ok   ' if is_right else 'WRONG'} {label}: {_described(results)}", flush=True)
        kinds = itertools.cycle(itertools.product(_ORDERS, arguments.modes, _MODELS))
        for number, (orders, mode, model) in enumerate(itertools.islice(kinds, arguments.unchanged)):
            name = model if arguments.pretrained else f"{model}-small"
            results = judge(Build(name, mode, sources[model], sources[model], arguments.seed + number, orders))
            findings[results[0].finding] += 1
            print(f"unchanged {name} {mode}, {orders} orders: {_described(results)}", flush=True)
        builds.close()
    print(f"{wrong} edits judged wrongly. Unchanged builds: {', '.join(f'{n} {what}' for what, n in findings.items())}")
    sys.exit(bool(wrong or findings["differs"] > arguments.unchanged / 100))


if __name__ == "__main__":
    main()
