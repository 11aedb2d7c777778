"""How fast webhooks are taken in, beside a bare Flask signature check on the same gunicorn, and beside Probot.

Neither of those stores anything. It needs wrk, and npm for Probot.
"""

import argparse
import hmac
import json
import re
import shutil
import socket
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import requests
from flask import Flask, request
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select

from pacegate.playground.github.bare import Edit
from pacegate.playground.processes import PACEGATE, environment_for
from pacegate.playground.world import Setup, World, open_world
from pacegate_bot.model.clock import system_clock
from pacegate_bot.settings.service import from_environment
from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import inbox
from pacegate_bot.web.server import Server

_PULLS = 200
_USUAL_SIZE = 10_000
_PROBOT = "probot@14.3.2"
_PROBOT_APP = """
import { createServer } from "node:http";
import { Probot, createNodeMiddleware } from "probot";
const env = process.env;
const probot = new Probot({
  appId: env.PACEGATE_APP_ID, privateKey: env.PACEGATE_PRIVATE_KEY, secret: env.PACEGATE_WEBHOOK_SECRET,
  baseUrl: env.PACEGATE_GITHUB_URL, logLevel: "error",
});
const idle = (app) => app.on("issue_comment", () => {});
const handle = await createNodeMiddleware(idle, { probot, webhooksPath: "/webhook" });
createServer(async (request, response) => (await handle(request, response)) || response.writeHead(404).end())
  .listen({ fd: Number(process.argv[2].slice("fd://".length)) });
"""
_WRK_SCRIPT = """
local prepared, sent = {}, 0
function init(args)
  for line in io.lines(args[1]) do
    local signature, body = line:match("(%S+) (.*)")
    prepared[#prepared + 1] = wrk.format("POST", "/webhook", {
      ["Content-Type"] = "application/json", ["X-GitHub-Event"] = "issue_comment",
      ["X-GitHub-Delivery"] = tostring(#prepared), ["X-Hub-Signature-256"] = signature,
    }, body)
  end
end
function request()
  sent = sent + 1
  return prepared[sent % #prepared + 1]
end
"""


def _signature(secret: bytes, body: bytes) -> str:
    return f"sha256={hmac.digest(secret, body, 'sha256').hex()}"


class BareServer(Server):
    def load(self) -> Flask:
        app, (secret,) = Flask(__name__), from_environment().webhook_secrets

        @app.post("/webhook")
        def check() -> ResponseReturnValue:
            is_signed = hmac.compare_digest(
                _signature(secret, request.get_data()), request.headers["X-Hub-Signature-256"]
            )
            return ({"status": "accepted"}, 202) if is_signed else ({"error": "not signed"}, 401)

        return app


@dataclass(frozen=True)
class Round:
    answered: int
    rate: float
    slowest_percent: str
    cpu_seconds: float


@dataclass(frozen=True)
class Contender:
    url: str
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.process.children()))

    def take_load(self, folder: Path, seconds: int) -> Round:
        before = self.cpu_seconds()
        options = ["-t1", "-c16", f"-d{seconds}s", "--latency", "-s", str(folder / "load.lua")]
        report = subprocess.check_output(["wrk", *options, self.url, "--", folder / "webhooks"], text=True)
        found = re.search(r" 99%\s+(\S+).*?(\d+) requests in.*Requests/sec:\s+(\S+)", report, re.DOTALL)
        if found is None or "Non-2xx" in report:
            raise SystemExit(f"Not every webhook was accepted:\n{report}")
        return Round(int(found[2]), float(found[3]), found[1], self.cpu_seconds() - before)


@contextmanager
def started(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Contender]:
    """The command gets the socket to listen on as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        process = psutil.Popen(
            [*command, f"fd://{number}"], env=environment, pass_fds=[number], stderr=subprocess.DEVNULL
        )
    try:
        requests.get(url, timeout=120)
        yield Contender(url, process)
    finally:
        process.terminate()
        process.wait()


def write_webhooks(world: World, folder: Path) -> int:
    """A command on each of many pull requests, which is the most that a webhook has to store. Returns their size."""
    ana = world.hub.account("ana")
    world.branches.open_pull(ana, Edit({"a": "a"}), "A change", "Why it is needed. " * 60).comment(ana, "/lgtm")
    payload, lines = world.hub.hooks.waiting[-1].payload, []
    while len(json.dumps(payload)) < _USUAL_SIZE:  # GitHub adds dozens of links that the stand-in leaves out
        payload["repository"][f"link{len(payload['repository'])}_url"] = f"{world.hub.api_url}/repos/a/project/link"
    for number in range(1, _PULLS + 1):
        payload["issue"]["number"] = number
        body = json.dumps(payload)
        lines.append(f"{_signature(world.hub.hooks.secret.encode(), body.encode())} {body}\n")
    (folder / "webhooks").write_text("".join(lines))
    (folder / "load.lua").write_text(_WRK_SCRIPT)
    return len(body)


def install_probot(folder: Path) -> list[str]:
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, _PROBOT], check=True)
    (folder / "app.mjs").write_text(_PROBOT_APP)
    return ["node", str(folder / "app.mjs")]


def measure(folder: Path, stack: ExitStack, options: argparse.Namespace) -> None:
    world = stack.enter_context(open_world(Setup({"ana": "write"}), folder, system_clock))
    size, url = write_webhooks(world, folder), options.database_url or f"sqlite:///{folder}/pacegate.db"
    environment = environment_for(world) | {"DATABASE_URL": url}
    subprocess.run([*PACEGATE, "migrate"], env=environment, check=True, stdout=subprocess.DEVNULL)
    commands = {
        "Bare Flask": [sys.executable, "-m", "benchmarks.intake", "--be-bare-on"],
        "Pacegate": [*PACEGATE, "web", "--bind"],
    } | ({} if options.no_probot else {"Probot": install_probot(folder)})
    contenders = {name: stack.enter_context(started(command, environment)) for name, command in commands.items()}
    warm_up = {name: each.take_load(folder, 2) for name, each in contenders.items()}
    rounds = [{name: each.take_load(folder, 3) for name, each in contenders.items()} for _ in range(options.rounds)]

    print(f"Webhooks of {size:,} bytes, 16 connections, medians of {options.rounds} alternating rounds.\n")
    print("| Server | A second | Of bare Flask (range) | 99th percentile | CPU for each |\n|---|--:|--:|--:|--:|")
    for name in contenders:
        own = sorted((each[name] for each in rounds), key=lambda each: each.rate)
        ratios, middle = [each[name].rate / each["Bare Flask"].rate for each in rounds], own[len(own) // 2]
        share = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        cpu = statistics.median(each.cpu_seconds / each.answered for each in own)
        print(f"| {name} | {middle.rate:,.0f} | {share} | {middle.slowest_percent} | {cpu * 1000:.2f} ms |")

    acknowledged = sum(each["Pacegate"].answered for each in (warm_up, *rounds))
    with closing(Database(url)) as database, database.reading() as connection:
        stored = connection.execute(select(func.count()).select_from(inbox)).scalar_one()
    print(f"\nPacegate acknowledged {acknowledged:,} and stored {stored:,}.")
    if stored < acknowledged:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-probot", action="store_true")
    parser.add_argument("--database-url", help="of an empty PostgreSQL database. Default: SQLite")
    parser.add_argument("--be-bare-on", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be_bare_on:
        BareServer(from_environment(), options.be_bare_on).run()
    elif not shutil.which("wrk"):
        parser.error("this needs wrk, which Debian and Ubuntu package under that name")
    else:
        with TemporaryDirectory() as folder, ExitStack() as stack:
            measure(Path(folder), stack, options)


if __name__ == "__main__":
    main()
