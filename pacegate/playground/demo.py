"""The demo, in real time: a pull request that slows training is caught, fixed, approved and merged."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NoReturn

from rich.console import Console

from pacegate.playground import sample_project
from pacegate.playground.demo_device import choose_device
from pacegate.playground.front import Front
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.processes import Child, runner_process, service_process
from pacegate.playground.rehearsal import status_on
from pacegate.playground.transcript import Transcript
from pacegate.playground.world import Setup, World, open_world
from pacegate_bot.model.clock import system_clock
from pacegate_runner.figures import figure, span
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation

_TIMEOUT_SECONDS = 900
_PROGRESS_SECONDS = 10
_PEOPLE = {"zed": "a newcomer, who wrote it", "bo": "a reviewer", "ana": "an approver and admin"}


class DemoFailed(Exception):
    pass


def play(
    console: Console, folder: Path, *, serves: bool = False, plays_story: bool = True, tries_gpu: bool = True
) -> None:
    started = time.monotonic()
    console.print("Measuring how fast this machine trains the sample network…")
    isolation = Isolation.find(Grants(), NO_ENGINE)
    choice = choose_device(isolation, folder, partial(console.print, markup=False), tries_gpu=tries_gpu)
    # The threshold is a tenth of the rate: a busy machine can suddenly run four times slower, and the slow commit
    # halves the rate again.
    threshold = float(f"{choice.rate / 10:.2g}")
    console.print(f"{figure(choice.rate)} images/s on {choice.device}.", markup=False)
    console.print(f"The project's threshold is set well under that, at {figure(threshold)}.")
    setup = Setup(
        people={"ana": "admin", "bo": "write", "zed": "none"},
        labels=("Feature request", "kind/bug"),
        files=sample_project.files(threshold, choice.device.kind, with_history=serves),
        name="tinynet",
    )
    console.print("Starting a stand-in GitHub, the service and a runner…")
    with ExitStack() as stack:
        world = stack.enter_context(open_world(setup, folder, system_clock))
        front = Front(world, _PEOPLE, sample_project.visitors_commits(), is_open=False)
        world.site.register_blueprint(front.blueprint())
        service, front.pages_url = stack.enter_context(service_process(world, folder))
        options, gpus = _sandbox_options(console, isolation), [gpu.uuid for gpu in choice.gpus]
        runner = stack.enter_context(runner_process(world, front.pages_url, folder, options=options, gpus=gpus))
        if plays_story:
            if serves:
                console.print(f"Watch it in a browser at {world.hub.url}", soft_wrap=True)
            _Story(console, world, [service, runner]).play()
            console.print(f"\nDone in {span(time.monotonic() - started)}. Every number was measured on this machine.")
        if serves:
            _serve_forever(console, front, [service, runner])


def _serve_forever(console: Console, front: Front, children: Sequence[Child]) -> NoReturn:
    hub = front.world.hub
    with hub.lock:
        front.open_pull()
        front.is_open = True
    console.print(
        f"\nTry it yourself: a new pull request is open at {hub.url}\nCtrl-C ends the playground.", soft_wrap=True
    )
    while True:
        hub.hooks.deliver_all()
        for child in children:
            child.check()
        time.sleep(0.1)


def _sandbox_options(console: Console, isolation: Isolation) -> list[str]:
    if isolation.bubblewrap:
        console.print("Jobs run in a bubblewrap sandbox.")
        return []
    console.print(f"Jobs run with --allow-unsandboxed, because {isolation.why_unavailable}.", markup=False)
    return ["--allow-unsandboxed"]


class _Story:
    def __init__(self, console: Console, world: World, children: Sequence[Child]) -> None:
        self._console = console
        self._world = world
        self._children = children
        self._transcript = Transcript(console, world.bot)
        self._pull: Conversation

    def play(self) -> None:
        hub, branches = self._world.hub, self._world.branches
        slow, fixed = sample_project.slow_commit(), sample_project.fixed_commit()
        self._transcript.action("zed", f"is new to the project, and opens a pull request: {slow.message}")
        with hub.lock:
            self._pull = branches.open_pull(hub.account("zed"), slow, slow.message)
        self._await("the first answers", lambda: self._said("NOT APPROVED") and self._said("/ok-to-test`."))

        self._comment("zed", "This should help accuracy. @pacegate add [feature request]")
        self._await("the label", lambda: self._has_label("Feature request"))
        self._build(1, ends_with="BUILD FAILED")

        self._transcript.action("zed", f"pushes a fix: {fixed.message}")
        with hub.lock:
            branches.push(hub.account("zed"), self._pull.pull, fixed)
        self._await("the request for /ok-to-test", lambda: self._said("new commit"))
        self._build(2, ends_with="BUILD PASSED")

        self._comment("bo", "/lgtm")
        self._await("the lgtm label", lambda: self._has_label("lgtm"))
        self._comment("ana", "/approve")
        self._await("the merge", lambda: self._pull.pull.is_merged)
        self._transcript.action(self._world.bot.login, "merges the pull request")

    def _build(self, number: int, ends_with: str) -> None:
        self._comment("bo", "/ok-to-test")
        self._await(f"build {number}", lambda: self._said("BUILD FAILED") + self._said("BUILD PASSED") == number)
        if self._said(ends_with) != 1:
            raise DemoFailed(f"Build {number} should have ended with {ends_with}.")

    def _comment(self, login: str, body: str) -> None:
        time.sleep(1.1)  # GitHub's times are in whole seconds, and a grant must be later than its commit
        self._transcript.action(login, f"comments: {body}")
        with self._world.hub.lock:
            self._pull.comment(self._world.hub.account(login), body)

    def _said(self, words: str) -> int:
        return sum(words in text.body for text in self._pull.issue.comments if text.author == self._world.bot)

    def _has_label(self, name: str) -> bool:
        return any(label.name == name for label in self._pull.issue.labels)

    def _await(self, what: str, has_happened: Callable[[], object]) -> None:
        started, reports = time.monotonic(), 0
        while True:
            self._world.hub.hooks.deliver_all()
            with self._world.hub.lock:
                if has_happened():
                    return self._transcript.catch_up(self._pull)
                self._transcript.comments(self._pull)
                status = status_on(self._pull)
            for child in self._children:
                child.check()
            waited = time.monotonic() - started
            if waited > _TIMEOUT_SECONDS:
                raise self._children[0].failure(f"did not produce {what}")
            if waited // _PROGRESS_SECONDS > reports:
                reports += 1
                progress = f"  … {span(waited)}: {status.description if status else what}"
                self._console.print(progress, style="dim", markup=False)
            time.sleep(0.1)
