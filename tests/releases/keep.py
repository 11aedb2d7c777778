"""Keeps what this version stores, for later ones to open: `python -m tests.releases.keep`, once, at a release.

The folder gets an SQLite database as SQL, its backup, and the JSON that the service then gave.
"""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from pacegate.playground.harness import open_harness
from pacegate.playground.world import Setup
from pacegate_bot.store import backup
from pacegate_bot.web.app import create_app
from tests.support.lists import ROUTES
from tests.support.project import JOBS, Project, rate
from tests.support.scene import OWNERS, PEOPLE, Scene, configured
from tests.support.smtp import mail_server

SECTIONS = {
    "jobs": {name: job | {"gpus": 1} for name, job in JOBS.items()},
    "history": {"when": "merge"},
    "merge": {},
    "cla": {"url": "https://example.com/cla", "version": "1"},
    **dict.fromkeys(("turn_labels", "reminders", "stale"), True),
    **yaml.safe_load(ROUTES),
}


def leave_work_of_every_kind(scene, smtp):
    scene.harness.configure(**smtp.settings)
    scene.wait(minutes=5)
    smtp.is_down = True
    project = Project(scene)
    scene.comment("zed", "/sign-cla 1\n/turn review")

    scene.open("cy", files={"ready.py": ""})
    scene.comment("cy", "/sign-cla 1")
    project.run(rate(100))
    scene.land({"README.md": "The base moves."})
    scene.comment("ana", "/lgtm\n/approve")
    running = project.client.claim(project.offer)
    scene.tick()
    project.log(running, "It is running.\n")

    scene.open("bo", files={"other.py": ""})
    scene.fail("POST .*/comments")
    scene.comment("bo", "/lgtm")
    scene.comment("ana", "/hold", settle=False)
    scene.hub.hooks.deliver_all()
    return [*project.pages, "/repos/playground/project/pulls/2"]


def main():
    folder = Path(__file__).with_name(version("pacegate"))
    folder.mkdir()
    setup = Setup(PEOPLE, members=["zed"], files=OWNERS | configured(**SECTIONS))
    with (
        TemporaryDirectory() as scratch,
        open_harness(setup, Path(scratch)) as harness,
        mail_server(Path(scratch)) as smtp,
    ):
        pages = leave_work_of_every_kind(Scene(harness, run_jobs=False), smtp)
        client, database = create_app(harness.service).test_client(), harness.service.store.database
        answers = {path: client.get(path).json for path in (f"/api/v1{page}" for page in pages)}
        kept = {"at": harness.clock.now.isoformat(), "public_url": harness.url, "answers": answers}
        (folder / "answers.json").write_text(json.dumps(kept) + "\n")
        backup.write(database, packed := io.BytesIO(), harness.clock.now)
        (folder / "backup.jsonl").write_bytes(gzip.decompress(packed.getvalue()))
        with closing(sqlite3.connect(harness.settings.data_dir / "pacegate.db")) as connection:
            (folder / "sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    main()
