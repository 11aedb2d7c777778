"""What keeps git's work from growing with a repository's history and its open pull requests."""

import random

import pytest

from pacegate.playground.github.bare import Edit
from pacegate_bot.git import mirror as mirror_module
from pacegate_bot.git.conflict_cache import ConflictCache, MergeCheck
from pacegate_bot.git.mirror import Mirror
from pacegate_bot.model.facts import Pull
from pacegate_runner.git import Git, GitError
from tests.bot.store.test_store import REPOSITORY
from tests.support.scene import configured

START = {path: f"{path}\n" * 20 for path in ("top", "a/one", "a/two", "b/one", "b/deep/one", "c/only")}


def an_edit(chance):
    files, mark = dict(START), str(chance.random())
    path, folder = chance.choice(list(START)), chance.choice(["a/", "b/", "b/deep/", "c/"])
    inside = [each for each in START if each.startswith(folder)]
    match chance.choice(["change", "add", "add", "remove", "move", "move a folder", "file for folder"]):
        case "change":
            files[path] += mark
        case "add":
            files[folder + chance.choice(["new", "new/file", "other"])] = mark
        case "remove":
            del files[path]
        case "move":
            files[f"{folder}moved"] = files.pop(path)
        case "move a folder":
            files |= {each.replace(folder, "elsewhere/"): files.pop(each) for each in inside}
        case _:
            files = {each: text for each, text in files.items() if each not in inside} | {folder[:-1]: mark}
    return files


def committed(git, trees):
    """The first tree as a root, and each of the others on top of it."""
    script = ""
    for number, files in enumerate(trees, start=1):
        script += f"commit refs/heads/{number:03}\nmark :{number}\ncommitter a <a@b> 0 +0000\ndata 0\n"
        script += "from :1\ndeleteall\n" * (number > 1)
        script += "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    git("init", "--bare", "--quiet")
    git.output("fast-import", "--quiet", given=script.encode())
    shas = git("for-each-ref", "--format=%(objectname)").split()
    git.output("update-ref", "--stdin", given="".join(f"update refs/seen/{sha} {sha}\n" for sha in set(shas)).encode())
    return shas


@pytest.mark.long
def test_a_footing_is_recalled_only_where_git_finds_the_same(tmp_path):
    chance = random.Random(0)
    start, *edits = committed(Git(tmp_path), [START, *(an_edit(chance) for _ in range(40))])
    mirror, recalled = Mirror(tmp_path, "", str), 0
    footings = ConflictCache(lambda _: mirror)
    for head in edits[:20]:
        footing = MergeCheck(tuple(mirror.changed_paths(start, head)))
        for base in edits[20:]:
            footings.note(REPOSITORY, Pull(head, "main", start), footing)
            if footings.recall(REPOSITORY, Pull(head, "main", base)):
                recalled += 1
                tree, conflicts = mirror.merge_tree(base, head)
                assert (conflicts, tuple(mirror.changed_paths(base, tree))) == ([], footing.paths)

    assert recalled > 200


def test_a_sweep_merges_only_what_a_push_came_near(make_scene, monkeypatch):
    scene = make_scene(configured(labels={"needs_rebase": True}))
    scene.open(files={"src/far.py": "1"})
    scene.open(files={"src/near.py": "1"})
    scene.wait(minutes=11)
    merged, merge = [], Mirror.merge
    monkeypatch.setattr(Mirror, "merge", lambda *call: merged.append(call[2]) or merge(*call))
    scene.land({"src/near.py": "2"})

    assert (merged, scene.labels) == ([scene.head], {"needs-rebase"})


@pytest.fixture
def mirror(scene):
    return scene.harness.service.contents.mirror(scene.store.repositories.present()[0])


def refs_of(scene):
    return next((scene.harness.settings.data_dir / "mirrors").glob("*.git")) / "refs/seen"


def test_a_mirror_forgets_the_commits_that_have_gone_longest_unused(scene, mirror, monkeypatch):
    monkeypatch.setattr(mirror_module, "KEPT_COMMITS", 2)
    for number in range(3):
        mirror.fetch(scene.head)
        mirror.fetch(newest := scene.world.branches.land(scene.who("root"), Edit({"a": str(number)})))

    assert {ref.name for ref in refs_of(scene).iterdir()} == {scene.head, newest}


def test_a_lock_that_a_killed_git_has_left_fails_one_fetch_only(scene, mirror):
    sha = scene.world.branches.land(scene.who("root"), Edit({"a": "a"}))
    (refs_of(scene) / f"{sha}.lock").touch()
    with pytest.raises(GitError, match="lock"):
        mirror.fetch(sha)
    mirror.fetch(sha)

    assert "a" in [file.path for file in mirror.files(sha, bool)]
