"""Each limit on a file, from just under and just over, and the shapes that would cost most within it."""

import gzip
import json
from itertools import count

import pytest

from tests.runners.formats.result_samples import marked
from tests.support.tools import write_files
from tests.system.limits.caps import MB, capped, command

CONFIG = ".github/pacegate.yaml"
JOB = "jobs:\n  a:\n    run: x\n"
long = pytest.mark.long


def filled(head, line, size=MB):
    """`§` in the line stands for a number that is new each time."""
    lines, numbers = [head], count()
    size -= len(head)
    while (size := size - len(numbered := line.replace("§", str(next(numbers))))) >= 0:
        lines.append(numbered)
    return "".join(lines)


def check(folder, path, text):
    return command("check", write_files(folder, {"OWNERS": "approvers: [ana]", path: text}))


@pytest.mark.parametrize("work", [lambda: any(False for _ in count()), lambda: len(bytearray(400 * MB))])
@long
def test_the_caps_end_work_that_takes_too_much(work):
    with pytest.raises(AssertionError, match="needed more than"):
        capped(work, seconds=1)


@long
@pytest.mark.parametrize(
    ("path", "end"),
    [("OWNERS", "approvers: [ana]"), ("CODEOWNERS", "* @ana"), ("OWNERS_ALIASES", "aliases: {leads: [ana]}")],
)
def test_a_file_of_owners_may_have_1_mb(tmp_path, path, end):
    text = f"\n{end}".rjust(MB, "#")
    write_files(tmp_path, {path: text} | ({"OWNERS": "approvers: [leads]"} if "ALIASES" in path else {}))
    assert json.loads(command("owners", "who", "--json", "--root", tmp_path, "a")[1])["a"]["approvers"] == ["ana"]
    write_files(tmp_path, {path: f"#{text}"})
    assert command("check", tmp_path) == (1, f"{path}:1: the file is over the limit of 1 MB\n")


@long
def test_a_config_may_have_1_mb(tmp_path):
    assert "yaml:2: dco: expected true or false" in check(tmp_path, CONFIG, text := "\ndco: no?".rjust(MB, "#"))[1]
    assert check(tmp_path, CONFIG, f"#{text}") == (1, f"{CONFIG}:1: the file is over the limit of 1 MB\n")


def test_a_file_may_be_50_levels_deep(tmp_path):
    assert check(tmp_path, "a/OWNERS", "emeritus: " + "[" * 50 + "]" * 50) == (0, "No errors in 2 files.\n")
    assert check(tmp_path, "a/OWNERS", "emeritus: " + "[" * 51 + "]" * 51) == (
        1,
        "a/OWNERS:1: nested more than 50 levels deep\n",
    )


@long
def test_a_config_may_have_1000_jobs(tmp_path):
    chain = "".join(f"  j{n}: {{run: x, needs: {f'j{n - 1}' if n else 'a'}}}\n" for n in range(999))
    assert check(tmp_path, CONFIG, JOB + chain)[0] == 0
    refusal = "yaml:1003: jobs.j998: there are more than the limit of 1,000 jobs"
    assert refusal in check(tmp_path, CONFIG, f"{JOB}    matrix: [p, q]\n{chain}")[1]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
COSTLY = {
    "bottomless": (CONFIG, lambda: "[" * MB, "nest"),
    "alias bomb": (CONFIG, lambda: BOMB, "expands to more than 200,000 values"),
    "long text, often named": ("OWNERS", lambda: f"approvers: [&a {'a' * 500_000}{',*a' * 99_000}]", "characters"),
    "unknown keys": (CONFIG, lambda: filled("", "k§: 1\n", MB // 8), "yaml:1: k0: unknown key"),
    "too many keys": ("OWNERS", lambda: filled("", "k§:\n"), "OWNERS:50001: the file expands to more than 50,000 keys"),
    "merges": ("OWNERS", lambda: filled("emeritus:\n", " <<: {a§: 1}\n", MB // 3), "No errors"),
    "large filters": ("OWNERS", lambda: filled("filters:\n", r" \pL{99}§:" "\n", MB // 8), "limit for one file's"),
    "large expressions": (CONFIG, lambda: filled(JOB + "    branches:\n", r"    - \pL{99}§" "\n", MB // 8), "limit"),
    "stars": (CONFIG, lambda: filled(JOB + "    run_if_changed: ", "a*"), "limit for one file's patterns"),
    "unknown needs": (CONFIG, lambda: filled("jobs:\n", " j§: {run: x, needs: k§}\n", 25_000), "no job 'k0'"),
}


@long
@pytest.mark.parametrize(("path", "text", "expected"), COSTLY.values(), ids=COSTLY)
def test_a_costly_file_is_read_or_refused(tmp_path, path, text, expected):
    assert expected in check(tmp_path, path, text())[1]


@long
def test_long_lists_of_owners_and_patterns_with_many_stars(tmp_path):
    def approvers(files, path):
        root = write_files(tmp_path / next(iter(files)), files)
        return json.loads(command("owners", "who", "--json", "--root", root, path)[1])[path]["approvers"]

    names = filled("approvers:\n", "- someone-with-a-long-name-§\n")
    assert len(approvers({"OWNERS": names}, "a")) == names.count("- ")
    stars = filled(f"* @ana\n{'*a' * 2000}b @bo\n{'**/a/' * 800}b @bo\n", "/folder/of/a/project/§/* @cy\n")
    assert approvers({"CODEOWNERS": stars}, "a/" * 900 + "a" * 2100) == ["ana"]


def results(folder, content, **caps):
    return command("results", "--json", write_files(folder, {"result": content}) / "result", **caps)


@long
def test_a_result_file_may_have_50_mb_also_when_unpacked(tmp_path):
    content = b'{"avg_latency": 2, "latencies": [], "note": "%s"}'
    content %= b"x" * (50 * MB - len(content) + 2)
    assert len(content) == 50 * MB
    assert json.loads(results(tmp_path, content)[1])[0]["value"] == 2
    for too_large in (content + b" ", gzip.compress(b" " * MB) * 2000):
        status, output = results(tmp_path, too_large)
        assert (status, "larger than the limit of 50 MB" in output) == (2, True)


@long
def test_a_result_may_have_5000_metrics(tmp_path):
    lines = [marked("PACEGATE_METRIC", {"name": f"m{n}", "value": n, "unit": "s"}) for n in range(5001)]
    assert [each["value"] for each in json.loads(results(tmp_path, "".join(lines[:-1]))[1])] == list(range(5000))
    status, output = results(tmp_path, "".join(lines))
    assert (status, "more than the limit of 5,000 metrics" in output) == (2, True)


NAME = "N" * MB
UNKNOWN = "no metric found"
COSTLY_RESULTS = {
    "deep JSON": (lambda: '{"a":' * MB, "nested too deeply"),
    "deep XML": (lambda: f"<testsuite>{'<a>' * 99_000}{'</a>' * 99_000}</testsuite>", "[]"),
    "false starts of JSON": (lambda: "log\n" + '{"a": ?\n' * 50_000, UNKNOWN),
    "JSON that never closes": (lambda: "log\n" + '[{"a":\n' * 100_000, UNKNOWN),
    "one line of markers": (lambda: "time: [1 Benchmark [1:1, 1s/ DLL FAIL '_samples_per_second': " * 20_000, UNKNOWN),
    "digits": (lambda: f"{'1' * MB}|[1:1, {'1' * MB}it/s]\n##Perf {'1,' * MB}", UNKNOWN),
    "a long name in Go": (lambda: f"Benchmark{NAME} 1{' 1 ns/op' * 50_000}", "over 2,000 characters"),
    "a long name in pyperf": (
        lambda: json.dumps({"metadata": {"name": NAME}, "benchmarks": [{"runs": [{"values": [1] * MB}]}]}),
        "over 2,000 characters",
    ),
    "a long name in JUnit": (
        lambda: filled(f'<testsuite name="{NAME}">', '<testcase name="§"/>', 2 * MB) + "</testsuite>",
        "[]",
    ),
}


@long
@pytest.mark.parametrize(("content", "expected"), COSTLY_RESULTS.values(), ids=COSTLY_RESULTS)
def test_a_costly_result_is_read_or_refused(tmp_path, content, expected):
    assert expected in results(tmp_path, content())[1]
