"""What a run leaves on GitHub, without what depends on timing alone: ids, commits, and how many builds it took."""

import difflib
import json
import re
from collections import Counter

from pacegate.playground.github.state import Pull
from tests.system.faults.stories import ASKS_AGAIN

_KEY = re.compile(r"\s*<!-- pacegate:([\w-]+) -->\s*\Z")


def _plain(text):
    text = re.sub(r"https?://[^\s)\"]+", "URL", _KEY.sub("", text))
    return re.sub(r"\b[0-9a-f]{7,40}\b", "SHA", text)


def _own_comments(world, issue):
    return [(_KEY.search(text.body)[1], text.body) for text in issue.comments if text.author == world.bot]


def _flaws(world, issue):
    """Yields what is wrong whatever the timing: duplicate comments, and builds with no ending."""
    keys = Counter(key for key, _ in _own_comments(world, issue))
    yield from (f"the comment {key} is there {count} times" for key, count in keys.items() if count > 1)
    for build in (key.removesuffix("started") for key in keys if re.fullmatch(r"build-\d+-started", key)):
        if not any(build + ending in keys for ending in ("passed", "failed", "cancelled")):
            yield f"{build}started has no ending"


def watch_statuses(world):
    """Returns the state of the last `pacegate` status written on each commit, which outlives GitHub's retention."""
    written, emit = {}, world.hub.emit

    def watched(repository, name, sender, **fields):
        if name == "status" and fields["context"] == "pacegate":
            written[fields["sha"]] = fields["state"]
        emit(repository, name, sender, **fields)

    world.hub.emit = watched
    return written


def view_of(world, statuses, issue):
    comments = _own_comments(world, issue)
    said = (_plain(body) for key, body in comments if not key.startswith("build") and ASKS_AGAIN not in body)
    view = {
        "state": issue.state,
        "title": issue.title,
        "labels": sorted(label.name for label in issue.labels),
        "assignees": sorted(each.login for each in issue.assignees),
        "comments": sorted(said),
        "flaws": list(_flaws(world, issue)),
    }
    if isinstance(issue, Pull):
        view["reviewers"] = sorted(issue.requested)
        view["status"] = statuses.get(issue.head_sha)
        if issue.is_open:  # one that is merged may have been tested alone or in a batch
            status = world.repository.latest_statuses(issue.head_sha).get("pacegate")
            view["status"] = status and [status.state, _plain(status.description)]
            runs = (run for run in world.repository.check_runs if run.head_sha == issue.head_sha)
            view["checks"] = {run.name: run.conclusion or run.status for run in runs}
            verdicts = [word for key, body in comments for word in re.findall(r"BUILD [A-Z]+", body)[:1]]
            view["last build"] = verdicts[-1:]
    return view


def view_of_all(world, statuses, runner):
    repository = world.repository
    runs = Counter(run.external_id for run in repository.check_runs)
    landed = runner.files_at(repository.branches["main"])
    subjects = runner.git("log", "--format=%s", "--first-parent", "main")
    return {
        **{f"#{number}": view_of(world, statuses, issue) for number, issue in repository.issues.items()},
        "main": sorted(map(list, landed)),
        "main has passed": sorted(name for name, files in runner.passed if files == landed),
        "merged twice": [number for number, count in Counter(re.findall(r"#\d+", subjects)).items() if count > 1],
        "doubled check runs": [key for key, count in runs.items() if count > 1],
        "unfinished check runs": [run.external_id for run in repository.check_runs if not run.conclusion],
    }


def difference(expected, found):
    sides = (json.dumps(each, indent=1, ensure_ascii=False).splitlines() for each in (expected, found))
    return "\n".join(difflib.unified_diff(*sides, "without faults", "with faults", lineterm="", n=6))
