"""An imported path filter selects the files that Prow's expression does."""

import random

import pytest

from pacegate.prow.globs import as_path_filter
from pacegate.prow.render import as_yaml
from pacegate_bot.settings.config import CONFIG_PATH, read_config
from pacegate_runner import regex

# Pieces of an expression, each with texts that it matches and texts that it nearly does.
PIECES = {
    "a": ["a", "A"], "pkg": ["pkg", "pk"], "/": ["/"], r"\/": ["/"], r"\.md": [".md", "xmd"], "-": ["-"],
    ".": [".", "/", "x", "\n"], ".*": ["", "x", "x/y", "\n"], ".+": ["x", "/x/"], "/*": ["", "/"], "/?": ["", "/"],
    "[^/]*": ["", "x", "x/y", "\n"], "[^/]+": ["x", "x/y"], "(a|b/)": ["a", "b/"], "(.*/)?": ["", "x/y/"],
    "(^|/)": ["", "/"], "(/|$)": ["", "/"], "b?": ["", "b"], "b*": ["", "bb"], r"\d": ["1", "d"], " ": [" ", ""],
    r"\*": ["*", "x"], "!": ["!"], "#": ["#"], "%": ["%", "x"], "~": ["~", "/"], ".*?": ["", "x/"], "$": [""],
    "^": [""], "é": ["é"],
}  # fmt: skip
COMMON = ["a", "pkg", "/", "/", r"\.md", ".*", "[^/]*", "/*", "(a|b/)"]


def job_with(key, expression):
    text = as_yaml({"jobs": {"it": {"run": "make", key: as_path_filter(expression)}}})
    return read_config({CONFIG_PATH: text.encode()}).jobs["it"]


def draw(chance):
    """An expression, and paths in and around what it matches."""
    alternatives, paths = [], set()
    for _ in range(chance.choice([1, 1, 2])):
        pieces = [chance.choice(COMMON if chance.random() < 0.8 else [*PIECES]) for _ in range(chance.randint(1, 4))]
        alternatives.append("^" * (chance.random() < 0.8) + "".join(pieces) + "$" * (chance.random() < 0.2))
        for _ in range(8):
            text = "".join(chance.choice(PIECES[each]) for each in pieces)
            paths |= {text, f"{text}x", f"{text}/x", f"{text}x/y", f"x{text}", f"x/{text}", text[:-1]}
    return "|".join(alternatives), sorted(path for path in paths if {"", ".", ".."}.isdisjoint(path.split("/")))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 40))])
def test_a_job_runs_for_the_files_that_it_did_in_prow(seed):
    chance, forms = random.Random(seed), set()
    for _ in range(40):
        expression, paths = draw(chance)
        key = chance.choice(["run_if_changed", "skip_if_only_changed"])
        job, search = job_with(key, expression), regex.compiled(expression).search
        in_prow = [path for path in paths if bool(search(path)) == (key == "run_if_changed")]
        assert [path for path in paths if job.is_affected_by([path])] == in_prow, (key, expression)
        forms.add(type(as_path_filter(expression)))
    assert forms == {list, dict}


@pytest.mark.parametrize(
    ("expression", "globs"),
    [
        (r"^(docs|site)/|^\.github\/.*", ["docs/**", "site/**", ".github/**"]),
        ("^third_party/net/*", ["third_party/net*"]),
        (r"^Makefile|^apis/[^/]*/v1/", ["/Makefile*", "apis/*/v1/**"]),
    ],
)
def test_an_expression_for_how_paths_begin_becomes_patterns(expression, globs):
    assert as_path_filter(expression) == globs


def test_an_unescaped_dot_keeps_the_filter_and_its_meaning():
    job = job_with("run_if_changed", "^(pkg/|go.mod$|go.sum$)")
    paths = ["pkg/a/b.go", "go.mod", "go_sum", "go/mod", "go.mod/x", "tools/go.mod", "README.md"]
    assert [path for path in paths if job.is_affected_by([path])] == paths[:4]


def test_code_in_a_folder_named_like_a_document_is_tested():
    job = job_with("skip_if_only_changed", r"\.md$|^LICENSE$")
    paths = ["a.md/main.go", "LICENSE/main.go", "docs/a.md", "LICENSE"]
    assert [path for path in paths if job.is_affected_by([path])] == paths[:2]
