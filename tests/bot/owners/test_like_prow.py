"""Compares OWNERS resolution with Prow's own answers, for six real trees, thirty generated ones and its oddities."""

import json
import re

import pytest

from pacegate_bot.model.facts import Access
from pacegate_bot.owners.areas import Coverage
from pacegate_bot.owners.files import Role
from pacegate_bot.owners.suggest import suggest
from tests.support.owners import tree
from tests.support.tools import shared_data

# Where Pacegate differs on purpose, each with the oddities that show it.
FIXED = {
    "a file that cannot be read blocks its paths, instead of being passed over": {
        "dropped_file_tab",
        "filter_unanchored_relative",
    },
    "a scalar is read as it is written, instead of losing the file's lists or being converted": {
        "dropped_file_bare_at",
        "dropped_file_boolean",
        "dropped_file_number",
        "dropped_file_numeric_label",
        "dropped_file_options_lost",
        "dropped_file_quoted_option",
        "dropped_file_scalar",
        "number_in_filter",
    },
    "auto-approval frees real subdirectories only, and never an OWNERS file": {"auto_approve_root"},
    "an empty list item is nobody, instead of an approver who locks everyone out": {"null_entry"},
}


def lines(path):
    return map(json.loads, path.read_text().splitlines())


@pytest.fixture(scope="module")
def real_cases():
    projects = sorted(shared_data("owners").glob("*/tree.json"))
    trees = {path: tree(json.loads(path.read_text())) for path in projects}
    return [(owners, case) for path, owners in trees.items() for case in lines(path.with_name("cases.jsonl"))]


def with_own_trees(name):
    return [
        (owners, {**each, **case})
        for each in lines(shared_data("owners") / name)
        for owners in [tree(each["tree"])]
        for case in each["cases"]
    ]


def answers(owners, case):
    coverage, approvals = (
        Coverage(owners, case["files"]),
        dict.fromkeys(map(str.lower, case["approved_by"]), Access.READ),
    )
    nearest = (area.ownership.levels[0].people for area in coverage.areas(Role.REVIEWERS) if area.ownership.levels)
    return {
        "unapproved_files": sorted(
            path for area in coverage.areas() if area.approvals_missing(approvals) for path in area.paths
        ),
        "labels": sorted(coverage.everyone(Role.LABELS)),
        "reviewers": sorted(set().union(*nearest)),
        "required_reviewers": sorted(coverage.everyone(Role.REQUIRED_REVIEWERS)),
    }


def prows_answers(case):
    return {key: sorted(case[key]) for key in ("unapproved_files", "labels", "reviewers", "required_reviewers")}


def test_real_projects(real_cases):
    assert len(real_cases) == 1200
    for owners, case in real_cases:
        assert owners.broken == {}
        assert answers(owners, case) == prows_answers(case)


def test_oddities_differ_only_where_a_flaw_is_fixed():
    cases = with_own_trees("oddities.jsonl")
    differing = {case["id"] for owners, case in cases if answers(owners, case) != prows_answers(case)}
    assert differing == set().union(*FIXED.values())


def fixed_flaw(texts, owners, path):
    lineage = owners.lineage(path)
    if lineage.broken_by or path in owners.broken:
        return "depends on a filter that is no RE2"
    if any(re.search(r"(?mi)^(approvers|reviewers|labels): *\w", texts[each.file.path]) for each in lineage.rules):
        return "depends on a lone name for a list"
    is_freed_by_prow = any(rule.file.auto_approves_subfolders for rule in lineage.rules)
    return "is an OWNERS file or at the root" if is_freed_by_prow and (lineage.is_policy or "/" not in path) else None


def test_generated_trees_differ_only_where_a_flaw_is_fixed():
    cases, reasons = with_own_trees("synthetic.jsonl"), set()
    assert len(cases) == 450
    for owners, case in cases:
        assert not owners.broken or "invalid_regexp" in case["features"]
        ours, prows = answers(owners, case), prows_answers(case)
        flaws = {path: fixed_flaw(case["tree"], owners, path) for path in case["files"]}
        reasons |= {flaws[path] for path in {*ours.pop("unapproved_files")} ^ {*prows.pop("unapproved_files")}}
        assert ours == prows or any(str(flaw).startswith("depends") for flaw in flaws.values())
    assert reasons == {
        "depends on a filter that is no RE2",
        "depends on a lone name for a list",
        "is an OWNERS file or at the root",
    }


def test_suggestions_suffice_and_are_never_more_people_than_prows(real_cases):
    totals = []
    for owners, case in [*real_cases, *with_own_trees("synthetic.jsonl"), *with_own_trees("oddities.jsonl")]:
        areas = Coverage(owners, case["files"]).areas()
        approved = dict.fromkeys(map(str.lower, case["approved_by"]), Access.READ)
        ours = suggest(areas, given=approved, excluding=(), seed=1)

        def left_by(people, areas=areas, approved=approved):
            return [area for area in areas if area.approvals_missing(approved | dict.fromkeys(people, Access.READ))]

        assert all(not area.ownership.people for area in left_by(ours))
        if not left_by(case["prow_suggests"]):
            assert len(ours) <= len(case["prow_suggests"])
            totals.append((len(ours), len(case["prow_suggests"])))
    assert len(totals) > 1200
