"""What a runner keeps between jobs, and who may write it."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pacegate.playground.github.bare import Entry
from pacegate_runner.git import Git
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.cache_store import key

NOTE = "mkdir -p build ~/.cache; cat side | tee -a build/by >>~/.cache/by"
READ = "cat build/by ~/.cache/by 2>/dev/null | xargs"
FOLDERS = {"cache": ("build", "~/.cache")}


@pytest.fixture(autouse=True)
def cache(workshop, tmp_path):
    workshop.machine = replace(workshop.machine, cache_dir=tmp_path / "cache")
    return tmp_path / "cache"


def kept(cache, kind):
    return sorted(cache.glob(f"*/*.{kind}"))


def test_the_mirror_is_shared_at_once_fetches_only_what_is_new_and_recovers_from_damage(workshop, cache):
    alone = "git fsck --full --no-dangling; git log --oneline | wc -l; find .git -links +1 -type f -o -name alternates"
    with ThreadPoolExecutor() as pool:
        assert [done.lines for done in pool.map(workshop.run, [alone] * 2)] == [["3"], ["3"]]

    (mirror,) = kept(cache, "git")
    objects = {path: path.stat().st_mtime_ns for path in mirror.glob("objects/??/*")}
    workshop.propose({"more": "more"})
    assert workshop.run("cat more").lines == ["more"]
    assert len([path for path in mirror.glob("objects/??/*") if objects.get(path) != path.stat().st_mtime_ns]) == 3

    for path in objects:
        path.unlink()
        path.write_text("damaged")
    done = workshop.run(alone)
    assert (done.problem, done.lines[-1]) == (None, "3")

    workshop.head = "f" * 40
    result = workshop.run("true").result
    assert (result.is_runners_fault, result.problem) == (True, f"the runner could not fetch {workshop.url}")
    assert (kept(cache, "git"), kept(cache, "partial")) == ([mirror], [])


@pytest.mark.parametrize(("sandboxed", "name"), [(True, "_Bubblewrap"), (False, "Room")])
def test_an_archive_has_the_key_that_earlier_runners_gave_it(workshop, cache, sandboxed, name):
    workshop.run("true", is_pull=False, trusted=True, sandboxed=sandboxed, **FOLDERS)
    machine = workshop.machine
    parts = "main", "job", FOLDERS["cache"], (), machine.device.name, [name, *machine.python.fingerprint()]
    assert [path.stem for path in kept(cache, "folders")] == [key(parts)]


def test_a_cache_folder_inside_a_mount_is_hidden_from_the_job_that_makes_it(workshop, cache, tmp_path):
    tmp_path.chmod(0o755)
    workshop.grant(mounts=(tmp_path,))
    assert workshop.run(f"ls {cache}; echo listed").lines == ["listed"]
    assert kept(cache, "git")


def test_a_pull_request_reads_the_bases_cache_and_only_the_bases_code_writes_it(workshop):
    def read(**keys):
        return workshop.run(f"{READ}; {NOTE}", setup=NOTE, **FOLDERS, **keys).lines

    assert read(trusted=True) == ["base head base head"]  # the base's setup has filled it first
    assert read(is_pull=False, trusted=True, advisory=True) == ["base head base head"]
    assert read(side="base") == ["base base base base"]
    workshop.land({"side": "tip\n"})
    assert read(is_pull=False, trusted=True) == ["base base base tip base base base tip"]
    assert read(side="base") == ["base base base tip tip tip base base base tip tip tip"]


def test_a_job_on_a_base_that_has_not_landed_reads_the_cache_and_never_writes_it(workshop, cache):
    job = {"setup": NOTE, "trusted": True, "read_only_cache": FOLDERS["cache"]}
    assert (workshop.run(READ, **job).lines, kept(cache, "folders")) == (["head head"], [])
    workshop.run("true", setup=NOTE, trusted=True, side="base", **FOLDERS)
    assert [workshop.run(READ, side="base", **job).lines for _ in range(2)] == [["base base base base"]] * 2


def test_an_untrusted_job_gets_nothing_made_with_secrets_and_writes_nothing_unsandboxed(workshop, cache):
    job = {"setup": "mkdir -p build; echo made with ${KEY:-nothing} >>build/by", "secrets": ("KEY",), **FOLDERS}
    assert workshop.run("cat build/by", sandboxed=False, **job).lines == ["made with nothing"]
    assert not cache.exists()

    measured = {"benchmark": Benchmark(command="cat build/by; false"), **job}
    assert "made with hunter2" in workshop.run(trusted=True, variables={"KEY": "hunter2"}, **measured).log
    assert len(kept(cache, "folders")) == 1
    assert "hunter2" not in workshop.run(**measured).log


def test_no_link_leads_a_cache_out_of_a_side_and_a_failing_base_is_no_failure(workshop, cache, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "token").write_text("planted")
    job = {"cache": ("build", "link/token")}
    done = workshop.run("true", setup="grep -q head side", **job)
    assert (done.problem, "Continuing without a cache" in done.log, kept(cache, "folders")) == (None, True, [])

    workshop.run(f"mkdir build; mkfifo build/pipe; ln -s {outside} link", side="base", **job)
    assert b"planted" not in kept(cache, "folders")[0].read_bytes()
    assert workshop.run("ls build", **job).lines == ["pipe"]
    workshop.propose({"build": Entry("120000", bytes(outside))})
    assert workshop.run("true", **job).problem is None
    assert os.listdir(outside) == ["token"]  # noqa: PTH208


@pytest.mark.parametrize(("release", "cost", "passes"), [("130", "1", True), ("50", "2", False)])
def test_both_sides_get_a_dependencys_new_release(workshop, tmp_path, release, cost, passes):
    (index := tmp_path / "index").mkdir()
    workshop.grant(mounts=(index,))
    workshop.land({"cost": "1"})
    command = """echo 'PACEGATE_METRIC {"name": "step", "unit": "ms", "value":' $(($(<dependency) * $(<cost))) }"""
    job = {"setup": f"cp {index}/newest dependency", "benchmark": Benchmark(command=command)}

    (index / "newest").write_text("100")
    workshop.propose({"notes": "one"})
    assert workshop.run(**job).result.passed
    (index / "newest").write_text(release)
    workshop.propose({"notes": "two", "cost": cost})
    result = workshop.run(**job).result
    assert (result.problem, result.passed) == (None, passes)


@pytest.mark.parametrize("is_pull", [True, False])
def test_both_sides_start_with_the_same_folders(workshop, is_pull):
    job = {"setup": f"echo starts with $({READ}); {NOTE}", "benchmark": Benchmark(command="false"), **FOLDERS}
    workshop.run(NOTE, side="base", **FOLDERS)
    assert workshop.run(is_pull=is_pull, trusted=True, **job).lines == ["starts with base base"] * 2


def test_the_bases_build_in_the_cache_is_never_newer_than_the_heads_sources(workshop):
    build = "mkdir -p build; [ build/side -nt side ] || cp side build/side"
    assert workshop.run("cat build/side", setup=build, cache=("build",)).lines == ["head"]


def test_an_archive_that_is_cut_short_old_or_a_former_versions_is_thrown_away(workshop, cache):
    def fill():
        workshop.run(f"{NOTE}; head -c 50k /dev/urandom >build/large", side="base", **FOLDERS)
        return kept(cache, "folders")[0]

    os.truncate(fill(), 20_000)
    assert "base" not in workshop.run(READ + " || true", **FOLDERS).lines[-1]
    assert kept(cache, "folders") == []

    archive = fill()
    archive.with_suffix(".setup").touch()
    os.utime(archive, (0, archive.stat().st_mtime - 8 * 24 * 3600))
    workshop.run("true")
    assert kept(cache, "folders") + kept(cache, "setup") == []


def test_the_oldest_entry_is_evicted_when_the_caches_are_full(workshop, cache):
    workshop.machine = replace(workshop.machine, cache_bytes=3 * 2**20)
    workshop.run("head -c 2M /dev/urandom >old", side="base", cache=("old",))
    (old,) = kept(cache, "folders")
    workshop.run("head -c 2M /dev/urandom >new", side="base", cache=("new",))
    assert (len(kept(cache, "folders")), old.exists()) == (1, False)

    shutil.rmtree(cache)
    cache.touch()
    assert "cannot use" in workshop.run("true").problem


@pytest.mark.parametrize("has_mirror", [True, False])
def test_both_sides_have_the_tags_and_the_history(workshop, cache, has_mirror):
    workshop.machine = replace(workshop.machine, cache_dir=cache if has_mirror else None)
    workshop.always_fetches = True
    origin = Git(workshop.world.hub.directory / f"{workshop.world.repository.full_name}.git")
    origin("tag", "v2.0", workshop.base)
    workshop.land({"later": ""})
    workshop.propose({"more": ""})
    lines = workshop.run(setup="git describe --tags --dirty", benchmark=Benchmark(command="false")).lines

    assert [re.sub(r"-g\w+$", "", line) for line in lines] == ["v2.0-3", "v2.0-1"]
