import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate_bot.model.facts import Access, Roster
from pacegate_bot.owners.areas import Coverage
from pacegate_bot.owners.suggest import suggest
from tests.support.owners import tree


def ownership(files, path, roster=None, **config):
    return Coverage(tree(files, **config), [path], roster).areas()[0].ownership


def approvers(files, path, **config):
    return set(ownership({"OWNERS": "approvers: [root]", **files}, path, **config).people)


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
        ("approvers:\n- @Ann\nreviewers: [@bo, @cy]", "a/x", {"ann", "root"}),
        (b"\xef\xbb\xbfapprovers: @ann", "a/x", {"ann", "root"}),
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
        ("approvers: [ann]\nmin_approvers: 0", "a/OWNERS:2: expected a whole number from 1"),
        ("approvers: ann.", "a/OWNERS:1: expected one login or alias for each list item, found 'ann.'"),
        ("ann\nbo", "a/OWNERS:1: expected keys with values"),
    ],
)
def test_a_broken_file_blocks_all_below_it_but_its_own_repair(text, expected):
    owners = tree({"OWNERS": "approvers: [root]", "a/OWNERS": text})
    assert str(owners.broken["a/OWNERS"][0]).startswith(expected)
    areas = Coverage(owners, ["a/x", "a/b/y", "a/OWNERS", "top"]).areas()
    assert [area.paths for area in areas if area.can_approve("root", Access.ADMIN)] == [("a/OWNERS", "top")]


def test_broken_aliases_block_everything_but_an_admins_repair():
    owners = tree({"OWNERS": "approvers: [ann]", "OWNERS_ALIASES": "aliases: [a"})
    areas = Coverage(owners, ["x", "OWNERS_ALIASES"]).areas()
    assert [area.paths for area in areas if area.can_approve("ann", Access.ADMIN)] == [("OWNERS_ALIASES",)]
    assert not any(area.can_approve("ann", Access.WRITE) for area in areas)


def test_the_config_can_ignore_more_directories():
    files = {"third_party/x/OWNERS": "approvers: [vic]"}
    assert approvers(files, "third_party/x/y", ignored_directories=["^third_party$"]) == {"root"}


FREE = "options: {auto_approve_unowned_subfolders: true}\napprovers: [root]"


@pytest.mark.parametrize(
    ("files", "path", "needed"),
    [
        ({"OWNERS": FREE}, "a/x", 0),
        ({"OWNERS": FREE}, "x", 1),
        ({"OWNERS": FREE}, "a/OWNERS", 1),
        ({"OWNERS": FREE}, ".github/pacegate.yaml", 1),
        ({"OWNERS": FREE, "a/OWNERS": "approvers: [has-left]"}, "a/b/x", 1),
        ({"OWNERS": FREE, "a/OWNERS": "min_approvers: 2"}, "a/b/x", 2),
        ({"OWNERS": "approvers: [root, ann]\noptions: {min_approvers: 2}"}, "a/x", 2),
        ({"OWNERS": "approvers: [root, ann]\nmin_approvers: 2", "a/OWNERS": "min_approvers: 1"}, "a/x", 1),
        ({"OWNERS": "filters: {'.*': {approvers: [root, ann]}, c$: {min_approvers: 2}}"}, "x.c", 2),
        ({"OWNERS": "filters: {'.*': {approvers: [root, ann]}, c$: {min_approvers: 2}}"}, "x.h", 1),
        ({"OWNERS": "approvers: [root, ann]\nmin_approvers: 3"}, "x", 3),
        ({"OWNERS": "approvers: [root, ann]\nmin_approvers: 3"}, "OWNERS", 2),
    ],
)
def test_how_many_approvers_a_file_needs(files, path, needed):
    assert ownership(files, path, Roster({"root": Access.WRITE, "ann": Access.READ})).needed == needed


def test_the_parents_do_not_step_in_for_a_team_that_cannot_be_read():
    files = {"OWNERS": "approvers: [root]", "a/OWNERS": "options: {no_parent_owners: true}\napprovers: [o/secret]"}
    found = ownership(files, "a/x", Roster({"root": Access.WRITE}))
    assert (found.people, found.absent, found.fallback_access) == (set(), {"o/secret"}, Access.ADMIN)


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        ("*", ["x", "a/b/x"], []),
        ("*.js", ["x.js", "a/x.js"], ["x.json"]),
        ("/build/logs/", ["build/logs/x", "build/logs/a/x"], ["a/build/logs/x", "build/logs"]),
        ("docs/*", ["docs/x.md"], ["docs/a/x.md", "a/docs/x.md"]),
        ("apps/", ["apps/x", "a/apps/b/x"], ["apps", "myapps/x"]),
        ("**/logs", ["logs/x", "a/b/logs/x"], ["a/logs2/x"]),
        ("/src/**/t?st.py", ["src/test.py", "src/a/b/tost.py"], ["a/src/test.py"]),
        ("src/**", ["src/a/x"], ["src2/x"]),
        ("app/[id]/my\\ file", ["app/[id]/my file"], ["app/i/my file"]),
        ("é+.md", ["a/é+.md"], ["éé.md"]),
    ],
)
def test_codeowners_patterns(pattern, matches, misses):
    files = {"CODEOWNERS": f"\ufeff# Owners\r\n* @root\r\n{pattern}\t@Ann # why\r\n"}
    found = {path: ownership(files, path).people for path in [*matches, *misses]}
    assert found == dict.fromkeys(matches, frozenset({"ann"})) | dict.fromkeys(misses, frozenset({"root"}))


def test_codeowners_counts_only_without_owners_files_and_fails_closed():
    roster = Roster({"ann": Access.WRITE})
    assert approvers({"CODEOWNERS": "* @ann"}, "x") == {"root"}
    assert ownership({"CODEOWNERS": "* @ann\n/x"}, "x", roster).fallback_access is Access.WRITE
    assert ownership({"CODEOWNERS": "* ann@example.test"}, "x", roster).fallback_access is Access.ADMIN
    assert ownership({"CODEOWNERS": "* @ann\nx @a@b@c"}, "y", roster).broken_by == "CODEOWNERS"


def test_the_nearest_owner_is_suggested_among_equals():
    areas = Coverage(tree({"OWNERS": "approvers: [root]", "a/OWNERS": "approvers: [ann]"}), ["a/x"]).areas()
    assert suggest(areas, given={}, excluding=(), seed=1) == ["ann"]
    assert suggest(areas, given={}, excluding={"ann"}, seed=1) == ["root"]


FOLDERS = ["", "a/", "a/b/", "c/", "d/", "e/", "f/"]
owners_files = st.dictionaries(
    st.sampled_from(FOLDERS), st.tuples(st.sets(st.sampled_from("pqrstuv")), st.booleans(), st.sampled_from([1, 1, 2]))
)


@given(owners_files, st.sets(st.sampled_from("qrs"), max_size=1), st.integers(1, 99))
def test_suggestions_are_the_fewest_who_cover_all_that_can_be_and_never_the_author(files, approved, seed):
    texts = {
        f"{folder}OWNERS": json.dumps(
            {"approvers": sorted(people), "min_approvers": least, "options": {"no_parent_owners": is_closed}}
        )
        for folder, (people, is_closed, least) in files.items()
    }
    areas = Coverage(tree(texts), [f"{folder}x" for folder in FOLDERS]).areas()

    def missing(people):
        return [area.approvals_missing(dict.fromkeys([*approved, *people], Access.READ)) for area in areas]

    suggested = suggest(areas, given=dict.fromkeys(approved, Access.READ), excluding={"p"}, seed=seed)

    assert "p" not in suggested
    assert missing(suggested) == missing("qrstuv")
    smaller = itertools.combinations("qrstuv", len(suggested) - 1) if suggested else ()
    assert all(missing(people) != missing(suggested) for people in smaller)
