import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.model.facts import Access
from bot.owners.areas import areas_of, suggest
from bot.owners.tree import OwnersTree
from tests.support.tools import shared_data


def tree(files):
    return OwnersTree({path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()})


def approvers(files, path):
    return set(tree({"OWNERS": "approvers: [root]", **files}).resolve(path).people)


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ("approvers: [ann]", "a/b/x", {"ann", "root"}),
        ("approvers: [ann]", "ab/x", {"root"}),
        ("options: {no_parent_owners: true}\napprovers: [ann]", "a/x", {"ann"}),
        ("options: {no_parent_owners: true}\napprovers: [ann]", "a", {"ann"}),
        ("options: {no_parent_owners: true}\nreviewers: [ann]", "a/x", {"root"}),
        ("filters: {'^b/x$': {approvers: [ann]}, '^a/': {approvers: [bea]}}", "a/b/x", {"ann", "root"}),
        ("filters: {'\\pL\\z': {approvers: [ann]}}", "a/é", {"ann", "root"}),
        ("labels: [l]\nfilters: {'.*': {approvers: [ann]}}", "a/x", {"root"}),
        (
            "Approvers: ['@AnN', no, 007, 12345]\nemeritus_approvers: [eve]",
            "a/x",
            {"ann", "no", "007", "12345", "root"},
        ),
        ("approvers: ann", "a/x", {"ann", "root"}),
        ("approvers:\n- ann\n-\nreviewers: {}", "a/x", {"ann", "root"}),
        ("approvers:\r\n- ann\r\n".encode("utf-16"), "a/x", {"ann", "root"}),
        ("# nobody yet", "a/x", {"root"}),
    ],
)
def test_who_approves(text, path, expected):
    assert approvers({"a/OWNERS": text}, path) == expected


def test_aliases_expand_one_level_and_vendored_owners_grant_nothing():
    files = {
        "OWNERS_ALIASES": "aliases:\n  Team: [ann, inner]\n  inner: [bea]\n  flow: {fay}\n  empty:",
        "vendor/m/OWNERS": "approvers: [TEAM, flow, empty]",
        "vendor/m/n/OWNERS": "approvers: [vic]",
    }
    assert approvers(files, "vendor/m/n/x") == {"ann", "inner", "fay", "root"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "approvers:\n  - ann\n  - bo, cy",
            "a/OWNERS:3: expected one login or alias for each list item, found 'bo, cy'",
        ),
        ("filters:\n  '*.go':\n    approvers: [ann]", "a/OWNERS:2: the filter '*.go' is not an RE2 regular expression"),
        ("options:\n  no_parent_owners: sure", "a/OWNERS:2: expected true or false"),
        ("ann\nbo", "a/OWNERS:1: expected keys with values"),
    ],
)
def test_a_broken_file_blocks_all_below_it_but_its_own_repair(text, expected):
    owners = tree({"OWNERS": "approvers: [root]", "a/OWNERS": text})
    assert str(owners.broken["a/OWNERS"][0]).startswith(expected)
    areas = areas_of(owners, ["a/x", "a/b/y", "a/OWNERS", "top"])
    assert [area.paths for area in areas if area.can_approve("root", Access.ADMIN)] == [("a/OWNERS", "top")]


def test_broken_aliases_block_everything_but_an_admins_repair():
    owners = tree({"OWNERS": "approvers: [ann]", "OWNERS_ALIASES": "aliases: [a"})
    areas = areas_of(owners, ["x", "OWNERS_ALIASES"])
    assert [area.paths for area in areas if area.can_approve("ann", Access.ADMIN)] == [("OWNERS_ALIASES",)]
    assert not any(area.can_approve("ann", Access.WRITE) for area in areas)


def test_the_nearest_owner_is_suggested_among_equals():
    areas = areas_of(tree({"OWNERS": "approvers: [root]", "a/OWNERS": "approvers: [ann]"}), ["a/x"])
    assert suggest(areas, excluding=(), seed=1) == ["ann"]
    assert suggest(areas, excluding={"ann"}, seed=1) == ["root"]


folders = st.sampled_from(["", "a/", "a/b/", "c/"])
owners_files = st.dictionaries(folders, st.tuples(st.sets(st.sampled_from("pqrs")), st.booleans()))


@given(owners_files, st.sets(folders, min_size=1), st.integers(1, 99))
def test_suggestions_cover_all_that_can_be_covered_and_never_name_the_author(files, changed, seed):
    texts = {
        f"{folder}OWNERS": json.dumps({"approvers": sorted(people), "options": {"no_parent_owners": is_closed}})
        for folder, (people, is_closed) in files.items()
    }
    areas = areas_of(tree(texts), [f"{folder}x" for folder in changed])
    suggested = suggest(areas, excluding={"p"}, seed=seed)

    assert "p" not in suggested
    assert all(area.ownership.people <= {"p"} or area.ownership.people & set(suggested) for area in areas)


def test_real_projects_files_are_approved_exactly_as_prow_approves_each():
    projects = sorted(shared_data("owners").glob("*/tree.json"))
    assert projects
    for project in projects:
        owners = tree(json.loads(project.read_text()))
        assert owners.broken == {}
        for case in map(json.loads, project.with_name("cases.jsonl").read_text().splitlines()):
            approvals = {login.lower(): Access.WRITE for login in case["approved_by"]}
            pending = [
                path
                for area in areas_of(owners, case["files"])
                if not area.approved_by(approvals)
                for path in area.paths
            ]
            assert sorted(pending) == sorted(case["unapproved_files"])
