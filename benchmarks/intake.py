"""Measures how many webhooks a second `pacegate web` accepts, and checks that it stored them all. It needs wrk."""

import argparse
import hmac
import json
import re
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from sqlalchemy import func, select

from pacegate.playground.github.bare import Edit
from pacegate.playground.processes import PACEGATE, environment_for
from pacegate.playground.world import Setup, World, open_world
from pacegate_bot.model.clock import system_clock
from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import inbox

_PULLS = 200
_USUAL_SIZE = 10_000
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


@contextmanager
def web_server(environment: Mapping[str, str]) -> Iterator[str]:
    """Runs `pacegate web` on a free port, and yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        command = [*PACEGATE, "web", "--bind", f"fd://{number}"]
        process = subprocess.Popen(command, env=environment, pass_fds=[number], stderr=subprocess.DEVNULL)
    try:
        requests.get(url, timeout=120)
        yield url
    finally:
        process.terminate()
        process.wait()


def write_webhooks(world: World, folder: Path) -> int:
    """Writes wrk's input: a command on each of many pull requests, the costliest webhook to store. Returns its size."""
    ana = world.hub.account("ana")
    world.branches.open_pull(ana, Edit({"a": "a"}), "A change", "Why it is needed. " * 60).comment(ana, "/lgtm")
    payload, lines = world.hub.hooks.waiting[-1].payload, []
    while len(json.dumps(payload)) < _USUAL_SIZE:  # GitHub adds dozens of links that the stand-in leaves out
        payload["repository"][f"link{len(payload['repository'])}_url"] = f"{world.hub.api_url}/repos/a/project/link"
    for number in range(1, _PULLS + 1):
        payload["issue"]["number"] = number
        body = json.dumps(payload)
        signature = hmac.digest(world.hub.hooks.secret.encode(), body.encode(), "sha256").hex()
        lines.append(f"sha256={signature} {body}\n")
    (folder / "webhooks").write_text("".join(lines))
    (folder / "load.lua").write_text(_WRK_SCRIPT)
    return len(body)


def send_burst(url: str, folder: Path, seconds: int) -> tuple[int, float, str]:
    """Returns how many webhooks were accepted, how many a second, and the 99th percentile of their latency."""
    options = ["-t1", "-c16", f"-d{seconds}s", "--timeout", "10s", "--latency", "-s", str(folder / "load.lua")]
    report = subprocess.check_output(["wrk", *options, url, "--", folder / "webhooks"], text=True)
    found = re.search(r" 99%\s+(\S+).*?(\d+) requests in.*Requests/sec:\s+(\S+)", report, re.DOTALL)
    if found is None or "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"Not every webhook was accepted:\n{report}")
    return int(found[2]), float(found[3]), found[1]


def measure(world: World, folder: Path, database_url: str, seconds: int) -> None:
    size, environment = write_webhooks(world, folder), environment_for(world) | {"DATABASE_URL": database_url}
    subprocess.run([*PACEGATE, "migrate"], env=environment, check=True, stdout=subprocess.DEVNULL)
    with web_server(environment) as url:
        warm_up, _, _ = send_burst(url, folder, 2)
        accepted, rate, latency = send_burst(url, folder, seconds)
    with closing(Database(database_url)) as database, database.reading() as connection:
        stored = connection.execute(select(func.count()).select_from(inbox)).scalar_one()
    print(f"Webhooks of {size:,} bytes, 16 connections, {seconds} s: {rate:,.0f} a second, 99% within {latency}.")
    print(f"With the warm-up, {warm_up + accepted:,} were acknowledged and {stored:,} stored.")
    if stored < warm_up + accepted:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--database-url", help="of an empty PostgreSQL database. Default: SQLite")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("this needs wrk, which Debian and Ubuntu package under that name")
    with TemporaryDirectory() as folder, open_world(Setup({"ana": "write"}), Path(folder), system_clock) as world:
        measure(world, Path(folder), options.database_url or f"sqlite:///{folder}/pacegate.db", options.seconds)


if __name__ == "__main__":
    main()
