"""Prepares the sides of a job: checks them out, restores the cache, runs `setup` and saves the cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pacegate_runner.protocol import JobSpec
from pacegate_runner.workspace.caches import Caches
from pacegate_runner.workspace.checkout import Checkouts
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import remove
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import JobProblem, RunnerFault
from pacegate_runner.workspace.sandbox import Sandbox, open_sandbox

# Withheld from the base, whose build is cached for other pull requests and so must not fetch this one's code.
_PULL_VARIABLES = ("PULL_NUMBER", "PULL_PULL_SHA")


def prepare_sides(
    checkouts: Checkouts,
    spec: JobSpec,
    root: Path,
    machine: Machine,
    variables: Mapping[str, str],
    merge_onto: str | None,
    after_checkout: Callable[[Side], None] = lambda side: None,
) -> tuple[Side, Side | None]:
    """Return the head, with the base if the job compares. For a job that runs on the base only, return that instead.

    `merge_onto` is the base branch's name, if the head is to be merged. `after_checkout` is called with each side
    before any of the job's code has run there.

    The base is set up anew right after the head, because an older setup may have installed other dependencies.
    """
    sandbox = open_sandbox(machine, spec, root, checkouts.watchdog)
    branch = merge_onto or variables.get("PULL_BASE_REF", "")
    caches = Caches(sandbox, checkouts.url, branch)
    checkouts.mirror = caches.cache_store.mirror if caches.cache_store else None
    preparation = _Preparation(checkouts, sandbox, caches, root, variables, after_checkout)
    return (preparation.base_alone(), None) if spec.side == "base" else preparation.head_and_base(merge_onto)


@dataclass(frozen=True)
class _Preparation:
    checkouts: Checkouts
    sandbox: Sandbox
    caches: Caches
    root: Path
    variables: Mapping[str, str]
    after_checkout: Callable[[Side], None]

    def base_alone(self) -> Side:
        base = self._lone_base(self.root)
        self._set_up([base])
        base.after_run = lambda: self.caches.save(base)
        return base

    def head_and_base(self, merge_onto: str | None) -> tuple[Side, Side | None]:
        spec, caches = self.sandbox.spec, self.caches
        # All checkouts come first, so that git never holds a token while the job's own code runs.
        head = self._side("head", self.root, self.variables)
        self.checkouts.head(head.checkout, merge_onto)
        base = self._side("base", self.root, self.variables) if spec.compares else None
        if base:
            self.checkouts.base(base.checkout)
            head.change = self.checkouts.change(head.checkout)
        if merge_onto and spec.setup and caches.needs_filling:
            self._fill_caches()

        try:
            self._set_up([head, base] if base else [head])
        except JobProblem as problem:
            if base is None or isinstance(problem, RunnerFault) or not str(problem).startswith(base.blame("its setup")):
                raise
            base.setup_problem = str(problem)
            return head, base
        if merge_onto and base:
            caches.save(base)
        elif merge_onto is None and spec.trusted:  # the head is the branch itself, and a base is some earlier commit
            if spec.benchmark:
                caches.save(head)
            else:
                head.after_run = lambda: caches.save(head)
        return head, base

    def _fill_caches(self) -> None:
        """Set up a separate base just to fill the cache. If that fails, the job continues without one."""
        watchdog = self.sandbox.watchdog
        with watchdog.separate_time_limit():
            watchdog.say("The base branch has no cache yet, so the base is set up first")
            try:
                base = self._lone_base(self.root / "filling")
                self._set_up([base])
                self.caches.save(base)
            except RunnerFault:
                raise
            except JobProblem as problem:
                watchdog.say(f"Continuing without a cache: {problem}")
            remove(self.root / "filling")

    def _lone_base(self, root: Path) -> Side:
        variables = {name: value for name, value in self.variables.items() if name not in _PULL_VARIABLES}
        base = self._side("base", root, variables)
        self.checkouts.base(base.checkout)
        return base

    def _side(self, name: str, root: Path, variables: Mapping[str, str]) -> Side:
        return Side(name, root, self.sandbox.machine, variables, self.sandbox.watchdog, self.sandbox)

    def _set_up(self, sides: Sequence[Side]) -> None:
        for side in sides:
            if self.sandbox.spec.benchmark:
                side.enable_import_check()
            self.after_checkout(side)
        self.caches.restore(sides)
        for side in sides:
            side.make_ready()
            if setup := self.sandbox.spec.setup:
                side.watchdog.say(f"Setting up the {side.name}: {setup}")
                side.set_up(setup, withheld=_PULL_VARIABLES if side.name == "base" else ())
