"""Decides what the kit is to observe in each pair, and keeps what both sides gave.

Every torch loop has one step counted, the same on both sides. Nothing that is timed may follow that step in the same
process, because the profiler leaves it slower: it starts a thread, and on a GPU it may leave CUPTI attached. The first
pair only tells which loops there are. If only the last is a torch loop, the next pair counts an extra step after its
timed ones. Otherwise, or if the loop has a `count` or ends by itself, counting takes one more, unjudged pair.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from pacegate_runner.diagnose.observations import CountedStep, Loop, Observations, Profile
from pacegate_runner.diagnose.sources import Sources
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.change import Change
from pacegate_runner.workspace.environment import Side

_AFTER = "after"
_COUNTED_LOOPS = 100
_LISTING_RUNS = 2  # the first pair runs again if two processes do not fit
_SPARE_SECONDS = 60  # for starting the profiler and writing traces

Which = int | str  # a step's number, or _AFTER


class Observer:
    """Loops are known by their names after aliases."""

    def __init__(self, benchmark: Benchmark, base: Side, head: Side, hide: Callable[[str], str]) -> None:
        self._benchmark, self._sides = benchmark, (base, head)
        self.change = head.change or Change()
        self._sources = [Sources(side, self.change.files, hide) for side in self._sides]
        self._readers = [
            Observations(side.observed, sources, hide) for side, sources in zip(self._sides, self._sources, strict=True)
        ]
        self._has_tried = False  # to count in a measured pair
        self._runs = 0
        self._watchdog = head.watchdog
        self._longest_pair = 0.0  # in seconds, of those that counted nothing
        self._may_share_pairs = False
        self.loops: dict[str, tuple[Loop, Loop]] = {}  # those that both sides have, in order
        self.loop_of: dict[str, str | None] = {}  # by metric
        self.counted: dict[str, tuple[CountedStep, CountedStep]] = {}
        self.profiles: dict[str | None, tuple[Profile, Profile]] = {}

    @property
    def uncounted(self) -> list[str]:
        measured = dict.fromkeys(filter(None, self.loop_of.values()))
        in_torch = [name for name in measured if all(loop.in_torch for loop in self.loops[name])]
        return [name for name in in_torch[:_COUNTED_LOOPS] if name not in self.counted]

    @property
    def needs_own_pair(self) -> bool:
        return not all(map(self._fits_in_measured_pair, self.uncounted))

    @contextmanager
    def in_measured_pair(self) -> Iterator[bool]:
        """Observe the pair that the block runs. Yield whether a step will be counted."""
        if wanted := dict.fromkeys(filter(self._fits_in_measured_pair, self.uncounted), _AFTER):
            self._has_tried = True
            with self._asking(wanted), self._unless_it_hangs():
                yield True
            return
        began = self._watchdog.elapsed
        if self._runs < _LISTING_RUNS and not self.loops:
            self._runs += 1
            with self._asking({}):
                yield False
        else:
            yield False
        self._longest_pair = max(self._longest_pair, self._watchdog.elapsed - began)

    def learn(self, speeds: Mapping[str, str | None]) -> None:
        """Note the metrics that are times or rates, each with the loop whose turns give it, if any."""
        # Ranks take no turns, so only their own description tells of their loops.
        named = {metric: loop or metric for metric, loop in speeds.items()}
        self.loop_of |= {metric: loop if loop in self.loops else None for metric, loop in named.items()}
        self._may_share_pairs = None not in self.loop_of.values()  # any other timing could include the counted step

    @contextmanager
    def in_own_pair(self, sampled: Collection[str], *, samples_whole_run: bool) -> Iterator[None]:
        """Observe a pair that is not judged: count what is left, and sample those loops or else the whole run."""
        wanted = {name: self._early_step(name) for name in self.uncounted}
        with self._asking(wanted, sampled, samples_whole_run), self._unless_it_hangs():
            yield
            base, head = (reader.profiles() for reader in self._readers)
            found: dict[str | None, tuple[Profile | None, Profile | None]] = {
                name: (base.get(self.loops[name][0].name), head.get(self.loops[name][1].name)) for name in sampled
            }
            found |= {None: (base[None], head[None])} if samples_whole_run else {}
            for name, (before, after) in found.items():
                if before and after and before.own_seconds and after.own_seconds:
                    self.profiles[name] = before, after

    def _unless_it_hangs(self) -> AbstractContextManager[None]:
        """Limit a pair's time, so that a profiler that hangs does not use up the job's."""
        return self._watchdog.at_most(2 * self._longest_pair + self._benchmark.budget_seconds + _SPARE_SECONDS)

    def _early_step(self, name: str) -> int:
        """Return the last warm-up step, but not the very first step if there is another: it does much only once."""
        loops = self.loops[name]
        last = (loop.warmup + loop.count - 1 for loop in loops if loop.count)
        return min([max(1, *(loop.warmup - 1 for loop in loops)), *last])

    def _fits_in_measured_pair(self, name: str) -> bool:
        base, head = self.loops[name]
        may_add_step = base.may_add_step and head.may_add_step and base.warmup == head.warmup
        is_only_and_last = self.uncounted == list(self.loops)[-1:]
        return self._may_share_pairs and not self._has_tried and may_add_step and is_only_and_last

    @contextmanager
    def _asking(
        self, counted: Mapping[str, Which], sampled: Collection[str] = (), samples_whole_run: bool = False
    ) -> Iterator[None]:
        try:
            for index, (side, sources) in enumerate(zip(self._sides, self._sources, strict=True)):
                side.make_ready()
                request = {
                    "checkout": str(side.inside),
                    "packages": sources.packages,
                    "counted": {self.loops[name][index].name: which for name, which in counted.items()},
                    "sampled": [self.loops[name][index].name for name in sampled],
                    "samples_whole_run": samples_whole_run,
                }
                side.observed.ask(request)
                if sampled or samples_whole_run:
                    side.observed.start_sampler_in_every_python()
            yield
            self._collect(counted)
        finally:
            for side in self._sides:
                side.observed.clear()

    def _collect(self, counted: Collection[str]) -> None:
        base, head = (
            {self._benchmark.on(side.name).aliases.get(loop.name, loop.name): loop for loop in reader.loops()}
            for side, reader in zip(self._sides, self._readers, strict=True)
        )
        self.loops = self.loops or {name: (base[name], loop) for name, loop in head.items() if name in base}
        before, after = (
            reader.counted_steps(self.loops[name][index].name for name in counted)
            for index, reader in enumerate(self._readers)
        )
        for name in counted:
            old, new = before.get(self.loops[name][0].name), after.get(self.loops[name][1].name)
            if old and new and old.number == new.number:
                self.counted[name] = old, new
