"""The cases of `benchmarks.gpu`, most important first, with their time limits and what the gate should find."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks import gpu_workloads

BUILD_SECONDS = 300
SMALLEST = "smallest"


@dataclass(frozen=True)
class Outcome:
    truth: float  # the change in throughput, measured without the gate
    found: Mapping[str, Any]  # what `pacegate compare --json` printed
    report: str

    @property
    def rate(self) -> Mapping[str, Any]:
        metrics: list[Mapping[str, Any]] = self.found["metrics"]
        return next(metric for metric in metrics if metric["name"] == "throughput")

    def notes(self, words: str) -> bool:
        return any(words in note for note in self.found["notes"])

    def added(self, count: str) -> int:
        """How many more of something the head counted in a step than the base."""
        counted = [each for each in self.found["diagnoses"] if each["base"] and each["head"]]
        return sum((each["head"][count] or 0) - (each["base"][count] or 0) for each in counted)

    def blames(self, kind: str, workload: str, code: str) -> bool:
        """Whether the first cause is of that kind, on the line of the workload that has this code."""
        lines = Path(gpu_workloads.__file__).with_name(f"{workload}.py").read_text().splitlines()
        expected = (
            kind,
            f"workloads/{workload}.py",
            next(number for number, line in enumerate(lines, 1) if code in line),
        )
        firsts = [cause for each in self.found["diagnoses"] for cause in each["causes"][:1] if cause["location"]]
        return expected in [(each["kind"], each["location"]["path"], each["location"]["line"]) for each in firsts]


def differing(found: Mapping[str, Any]) -> list[str]:
    """The checked values that failed a comparison."""
    return [each["name"] for each in found["checks"] if each["finding"] == "differs" and each["gated"]]


@dataclass(frozen=True)
class Expectation:
    text: str
    holds: Callable[[Outcome], bool]


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    workload: str  # a module of gpu_workloads
    amount: int  # of the head's slowdown; with a target, the first guess
    expected: tuple[Expectation, ...]
    limit: float  # seconds for the whole case
    budget: float  # the gate's
    truth_seconds: float = 2
    target: float | None = None  # the share of the throughput that the slowdown should cost
    known_change: float | None = None  # in the throughput, if it need not be measured
    tolerance: float | None = None
    timeout: float = float("inf")  # the job's, if the limit leaves that much
    own_command: str | None = None
    shared_memory_bytes: int | None = None  # the size of a /dev/shm of its own

    @property
    def command(self) -> str:
        return self.own_command or f"python -m workloads {self.workload}"


_CHECK_OPERATORS = ("isnan", "aten::any", "aten::item", "_local_scalar_dense", "cudaStreamSynchronize", "Memcpy DtoH")

_FAILS = Expectation("the gate fails it", lambda seen: seen.rate["verdict"] == "fail")
_DOES_NOT_FAIL = Expectation("the gate does not fail it", lambda seen: seen.found["verdict"] != "fail")
_IS_NEAR_FOUR = Expectation("the true slowdown is 3% to 6%", lambda seen: 0.03 <= -seen.truth <= 0.06)
_READS_ITS_SIZE = Expectation(
    "the gate reads half to twice the true slowdown",
    lambda seen: 2 * seen.truth <= seen.rate["change"] <= seen.truth / 2,
)
_NAMES_THE_CHECK = Expectation(
    "the report names the check for NaN",
    lambda seen: any(name in each["name"] for each in seen.found["profile"] for name in _CHECK_OPERATORS),
)
_TAKES_TURNS = Expectation("the sides take turns", lambda seen: not seen.notes("whole runs"))
_TAKES_WHOLE_RUNS = Expectation("the sides take whole runs for lack of room", lambda seen: seen.notes("did not fit"))
_COUNTS_A_SYNC = Expectation("the counts show one new host sync a step", lambda seen: seen.added("host_syncs") == 1)
_BLAMES_THE_LINE = Expectation(
    "the first cause is that sync, on its line", lambda seen: seen.blames("sync", "logged", "loss.item()")
)
_IS_FASTER = Expectation(
    "it is faster, and the gate reads it so", lambda seen: min(seen.truth, seen.rate["change"]) > 0.1
)
_FAILS_ITS_CHECK = Expectation(
    "the gate fails it, naming the checked value",
    lambda seen: seen.found["verdict"] == "fail" and differing(seen.found) == ["attention"],
)

_CAUGHT = (_FAILS, _READS_ITS_SIZE, _TAKES_TURNS)
_RESNET = "python -m pacegate_bench.torch {} --model workloads.resnet:network"

# Each group fits in one command of ten minutes.
GROUPS = {
    "eager": ("slower", "unchanged", "transformer", "crowded"),
    "compilers": ("compiled", "jax"),
    "beyond-speed": ("sync", "wrong"),
    SMALLEST: (SMALLEST,),
}

# The limits have room for profiling both sides after the verdict, and for each side to compile once.
ON_GPU = (
    Case(
        "slower",
        "ResNet-50, 4% slower by checks for NaN",
        "resnet",
        amount=12,
        expected=(_IS_NEAR_FOUR, *_CAUGHT, _NAMES_THE_CHECK),
        limit=240,
        budget=60,
        truth_seconds=12,
        target=0.04,
        own_command=_RESNET.format("train"),
    ),
    Case(
        "unchanged",
        "ResNet-50, unchanged",
        "resnet",
        amount=0,
        expected=(_DOES_NOT_FAIL, _TAKES_TURNS),
        limit=100,
        budget=30,
        own_command=_RESNET.format("train"),
    ),
    Case("transformer", "A transformer that recomputes layers", "transformer", 3, _CAUGHT, limit=100, budget=15),
    Case("compiled", "torch.compile with a graph break", "compiled", 1, _CAUGHT, limit=400, budget=15),
    Case("jax", "JAX with an evaluation whose result is dropped", "jax_network", 1, _CAUGHT, limit=180, budget=15),
    Case(
        "crowded",
        "A model that does not fit twice, and runs its layers twice",
        "oversized",
        amount=100,
        expected=(_TAKES_WHOLE_RUNS, _FAILS, _READS_ITS_SIZE),
        limit=100,
        budget=15,
        truth_seconds=1,
    ),
    Case("sync", "A new host sync", "logged", 1, (_COUNTS_A_SYNC, _BLAMES_THE_LINE), limit=150, budget=15),
    Case("wrong", "Attention that skips half its keys", "attention", 50, (_IS_FASTER, _FAILS_ITS_CHECK), 150, 15),
    Case(SMALLEST, "ResNet-50", "repeated", 0, (_FAILS,), limit=570, budget=BUILD_SECONDS, timeout=BUILD_SECONDS),
)

# A CPU trains ResNet-50 too slowly for the steps that a 4% slowdown needs, so there it only infers.
_SMALL_RESNET = _RESNET.format("infer") + " --batch 2 --image-size 32"
_SCALED_DOWN: dict[str, dict[str, Any]] = {
    "slower": {"own_command": _SMALL_RESNET, "amount": 16, "budget": 35, "truth_seconds": 14},
    "unchanged": {"own_command": _SMALL_RESNET, "budget": 12},
    "crowded": {"budget": 10, "shared_memory_bytes": 2**26},
}
ON_CPU = tuple(replace(case, **_SCALED_DOWN.get(case.name, {})) for case in ON_GPU)
