"""Pull requests with large files, many files or long commit messages."""

import hashlib
import tracemalloc

import pytest

from pacegate.playground.github.bare import Bare, Edit, Entry
from pacegate_bot.git import bounded, diffs
from pacegate_bot.git.mirror import Mirror
from pacegate_bot.github import long_comments
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_runner.git import Git
from tests.support.lists import CONFIG, ROUTES
from tests.support.scene import configured
from tests.support.smtp import mail_server
from tests.system.limits.caps import MB, capped

pytestmark = pytest.mark.long

ROW = b"0.12,0.34,1\n"
LARGE = "".join(f"{number},{'x' * 50}\n" for number in range(80_000))  # 4.5 MB
READY = "success", "Ready to merge."


class History:
    def __init__(self, folder):
        self.bare, self.git, self.mirror = Bare(folder), Git(folder), Mirror(folder, "", str)

    def commit(self, parent=None, files=(), **edit):
        return self.bare.commit(f"at-{len(self.bare.tips())}", parent, Edit(dict(files), **edit), "ana", 0)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history.git")


def identity_in_release_0_1_0(git, start, end):
    diff = git.output("diff-tree", "-r", "-p", "--unified=0", "--no-renames", "--full-index", start, end)
    lines = diff.split(b"\n")
    pairs = zip(lines, [*lines[1:], b""], strict=True)
    kept = (
        line for line, after in pairs if not line.startswith((b"@@", b"index ")) or after.startswith(b"Binary files")
    )
    return hashlib.sha256(b"\n".join(kept)).hexdigest()


@pytest.mark.parametrize("chunk", [1, 7, 100, MB])
def test_an_ordinary_patch_has_the_identity_that_stored_builds_carry(history, monkeypatch, chunk):
    monkeypatch.setattr(diffs, "MB", chunk)
    start = history.commit(None, {"text": "a\nb\nc\n", "image": b"\0a", "gone": "x", "tool": "x", "folder": "x"})
    files = {
        "text": "a\n@@ b\r\nindex 1\nBinary files\nno end",
        "image": b"\0b",
        "new image": b"\0c",
        "naïve\nname": "\r@@\n",
        "empty": "",
        "tool": Entry("100755", b"x"),
        "link": Entry("120000", b"text"),
        "module": Entry("160000", b"1" * 40),
        "folder/file": "x",
    }
    end = history.commit(start, files, delete=["gone", "folder"])

    for ends in ((start, end), (end, start), (start, start)):
        assert history.mirror.patch_identity(*ends) == identity_in_release_0_1_0(history.git, *ends)


def test_a_patch_with_a_large_file_keeps_its_identity_in_a_rebase_and_loses_it_in_any_edit(history):
    identity = history.mirror.patch_identity
    start = history.commit(None, {"code": "1\n2\n3\n", "old*": LARGE})
    moved = history.commit(start, {"code": "0\n1\n2\n3\n"})

    def patch(base, code="1\n2\n3\n4\n", **files):
        files = {"code": code, "data": LARGE, "old*/inside": "a", "older": "a", **files}
        return identity(base, history.commit(base, files, delete=["old*"]))

    assert patch(start) == patch(moved, code="0\n1\n2\n3\n4\n")
    edits = {}, {"data": LARGE + "x"}, {"old*/inside": "b"}, {"older": "b"}, {"code": "1\n2\n3\n5\n"}
    assert len({patch(start, **edit) for edit in edits}) == len(edits)


def test_the_lines_of_large_files_are_counted(history):
    before = {"edited": LARGE, "moved": LARGE + "m", "deleted": LARGE + "d\n", "grown": "0," + "x" * 50 + "\n"}
    start = history.commit(None, before)
    files = {"edited": LARGE.replace("\n77,", "\n-77,"), "grown": LARGE, "binary": "\0" + LARGE, "line": "x" * 5 * MB}
    end = history.commit(start, {**files, "small": "1\n2\n"}, rename={"moved": "there"}, delete=["deleted"])

    counts = {path: count for path, count in history.mirror.changed_lines(start, end).items() if count}
    assert counts == {"edited": 2, "deleted": 80_001, "grown": 79_999, "line": 1, "small": 2}


@pytest.mark.parametrize("count", [1, 40])
def test_neither_git_nor_its_reader_holds_a_diff(history, count):
    start = history.commit(None, {"a": "a"})
    end = history.commit(start, {f"{number}.csv": ROW * (5_000_000 // count) for number in range(count)})
    mirror = history.mirror

    def read():
        return len(mirror.patch_identity(start, end)), sum(mirror.changed_lines(start, end).values())

    assert capped(read, seconds=60, megabytes=30) == (64, 5_000_000)


def test_a_pull_request_of_60_mb_is_reviewed_as_any_other(make_scene):
    scene = make_scene(configured(labels={"size": True}, dco=False))
    scene.open(files={f"{number}.csv": ROW * 2_500_000 for number in range(2)}, settle=False)
    tracemalloc.start()
    try:
        scene.settle()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    scene.comment("ana", "/lgtm\n/approve")

    assert peak < 20 * MB
    assert (scene.status, "size/XXL" in scene.labels) == (READY, True)


def test_a_merge_that_git_has_no_room_for_says_so_until_the_branch_is_updated(make_scene):
    scene = make_scene({"table": "0\n"})
    scene.open(files={"table": b"1\n" * 8 * MB}, settle=False)
    base = scene.land({"table": "2\n"})
    assert scene.status == (
        "error",
        "Too large for Pacegate: git runs out of memory or time on it. Update the branch, or split it.",
    )
    mirror = scene.harness.service.contents.mirror(scene.store.repositories.present()[0])
    assert mirror.merge_tree(base, scene.head)[1] == ["table"]

    scene.push({"table": "2\n", "other": "1"})
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == READY


@pytest.mark.parametrize("webhooks", ["delivered", "lost"])
def test_a_pull_request_over_the_limit_of_files_says_so_and_recovers(make_scene, monkeypatch, webhooks):
    monkeypatch.setattr(diffs, "PATH_LIMIT", 3)
    scene = make_scene()
    scene.open(files=dict.fromkeys("abc", "1"))
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == READY

    if webhooks == "lost":
        with scene.hub.hooks.held():
            scene.push(dict.fromkeys("defg", "1"))
        scene.wait(minutes=5)
    else:
        scene.push(dict.fromkeys("defg", "1"))
    assert scene.status == ("error", "Too large for Pacegate: it changes over 3 files. Split it.")

    scene.act(scene.world.branches.push, "zed", scene.pull.issue, Edit(delete=list("adefg")))
    assert scene.status == ("pending", "Needs /lgtm.")


@pytest.mark.parametrize("feature", [{"dco": True}, {"merge": {}}])
def test_commit_messages_over_the_limit_stop_only_their_own_pull_request(make_scene, feature):
    scene = make_scene(configured(**feature))
    edit = Edit({"a": "1"}, message="x" * bounded.OUTPUT_LIMIT)
    scene.pull = scene.act(scene.world.branches.open_pull, "zed", edit, "Long")
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status[1] == "Too large for Pacegate: its commits' messages and authors take over 16 MB. Squash them."

    scene.open()
    assert scene.status[1].startswith("Needs")


def test_owners_files_are_limited_together(make_scene):
    scene = make_scene()
    scene.open(files={f"{number}/OWNERS": "#" * MB for number in range(9)})

    assert (
        scene.status[1] == "Too large for Pacegate: the OWNERS and config files take over 8 MB together. Shorten them."
    )


def test_a_push_that_is_too_large_to_list_is_mailed_without_its_lists(make_scene, tmp_path, monkeypatch):
    scene = make_scene({CONFIG: ROUTES})
    with mail_server(tmp_path) as smtp:
        scene.harness.configure(**smtp.settings)
        scene.wait(minutes=5)
        monkeypatch.setattr(diffs, "PATH_LIMIT", 3)
        scene.land(dict.fromkeys("abcd", "1"))
        scene.wait(seconds=15)

    assert ["This push is too large to list here." in each.text for each in smtp.take()] == [True]


def test_a_flood_of_long_comments_is_not_held_whole_and_stops_no_review(scene, monkeypatch):
    monkeypatch.setattr(long_comments, "BUDGET", 100_000)
    flood = "words\n" * 10_000
    with scene.hub.hooks.held():
        for _ in range(10):
            scene.comment("zed", flood, settle=False)
        scene.act(scene.pull.review, "zed", "COMMENTED", flood, inline=[flood] * 60, settle=False)
        scene.comment("ana", "/approve\n" + flood, settle=False)
        scene.comment("bo", f"/hold {'x' * 1000}\n/unhold{' ' * 2000}x", settle=False)
    scene.comment("bo", flood + "\n/lgtm")

    assert scene.status == ("pending", "Needs /unhold (held by bo).")
    snapshot = read_snapshot(scene.harness.service.github.at(scene.store.repositories.present()[0]), 1)
    assert sum(len(each.body) for each in snapshot.comments) < 100_000 + 75 * long_comments.KEPT
