"""A stand-in GitHub to probe, whose answers a test can change."""

import json
import re
import subprocess
from unittest.mock import patch

from flask import request

from pacegate.doctor.probe import run
from pacegate.doctor.probe.waiting import Waiter
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.faults import Fault, Race
from pacegate_bot.settings.service import Settings

PREFIX = "pacegate-probe/0a1b2c3d"


class Site:
    def __init__(self, world, clock):
        self.world, self.hub, self.repository, self.clock = world, world.hub, world.repository, clock
        self.name = world.repository.full_name
        self.is_stopped = False

    def sleep(self, seconds):
        self.clock.sleep(seconds)

    def probe(self, only=None, on_check=lambda name: None, name=None):
        """With `only`, it runs just those checks, which spares a test the time of the others."""
        checks = [each for each in run.CHECKS if only is None or each.name in only]
        waiter = Waiter(self.clock, self.sleep, lambda: self.is_stopped)
        with patch.object(run, "CHECKS", checks):
            return run.run_probe(Settings(**self.world.settings), name or self.name, PREFIX, waiter, on_check)

    def open_pull(self, login):
        return self.world.branches.open_pull(self.hub.account(login), Edit({f"{login}.txt": "x"}), "A change")

    def fail(self, pattern, status, message="", *, times=1000, **how):
        self.hub.faults.planned.append(Fault(pattern, status, {"message": message}, times=times, **how))

    def before(self, pattern, action, times=1000):
        self.hub.faults.races.append(Race(pattern, action, times))

    def after(self, pattern, change):
        """Calls `change` with the response to each request whose `VERB /path OPERATION` matches."""

        def hook(response):
            operation = (request.get_json(silent=True) or {}).get("operationName", "")
            if re.search(pattern, f"{request.method} {request.path} {operation}".strip()):
                change(response)
            return response

        self.world.site.after_request_funcs[None].insert(0, hook)

    def rewrite(self, pattern, key, value):
        """Replaces each value of that key in the matching answers. A function is given the true value."""

        def changed(node):
            if isinstance(node, dict):
                new = value if callable(value) else lambda _: value
                return {name: new(each) if name == key else changed(each) for name, each in node.items()}
            return list(map(changed, node)) if isinstance(node, list) else node

        self.after(pattern, lambda response: response.is_json and response.set_data(json.dumps(changed(response.json))))

    def state(self):
        """All that the probe must leave as it is."""
        repository, directory = self.repository, self.hub.bares[self.name].directory
        refs = subprocess.check_output(["git", f"--git-dir={directory}", "show-ref"], text=True).splitlines()
        others = [each for each in repository.issues.values() if not each.title.startswith("Pacegate probe")]
        return {
            "refs": [each for each in refs if " refs/pull/" not in each],
            "branches": dict(repository.branches),
            "labels": list(repository.labels),
            "open": [each.number for each in repository.issues.values() if each.is_open],
            "others": repr(others),
            "statuses": [repository.latest_statuses(each) for each in repository.branches.values()],
        }


def with_status(report, *statuses):
    return {each.check: each.message for each in report.results if each.status in statuses}
