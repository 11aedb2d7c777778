import os
import subprocess
from itertools import product
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from pacegate.cli import app, importing
from pacegate.policy_files import read_folder
from pacegate.prow.globs import as_name_patterns, as_whole_name
from pacegate.prow.templates import as_template
from pacegate_bot.settings.checks import ChecksConfig
from pacegate_bot.settings.config import CONFIG_PATH, read_config
from pacegate_bot.settings.merge import MergeConfig
from pacegate_runner import regex

PLUGINS = r"""plugins:
  acme:
    excluded_repos: [attic]
    plugins: [approve, lgtm, blunderbuss, trigger, label, size, wip, owners-label, verify-owners,
              assign, hold, lifecycle, retitle, help, milestone]
  acme/rocket:
    plugins:
      - blockade
      - require-matching-label
      - release-note
      - dco
  acme/attic: [hold]
external_plugins:
  acme/rocket:
    - {name: needs-rebase, events: [pull_request]}
    - {name: cherrypicker}
approve:
  - {repos: [acme], issue_required: true}
  - {repos: [acme/rocket], require_self_approval: true, ignore_review_state: false}
  - {repos: [acme/rocket], lgtm_acts_as_approve: true}
lgtm:
  - repos: [acme]
    review_acts_as_lgtm: true
    trusted_team_for_sticky_lgtm: Pilots
triggers:
  - {repos: [acme], trusted_apps: [dependabot], only_org_members: false}
owners:
  skip_collaborators: [acme/rocket]
blunderbuss: {request_count: 1, ignore_drafts: true, from_the_future: 3}
size: {s: 10, xxl: 2000}
repo_milestone:
  "": {maintainers_team: leads, maintainers_id: 7}
label:
  additional_labels: [api-review]
  restricted_labels:
    "*": [{label: cleared, allowed_users: [ana]}]
    acme/rocket: [{label: cleared, allowed_users: [bo], allowed_teams: [safety]}]
blockades:
  - {repos: [acme], blockregexps: [^old/], exceptionregexps: ['\.md$'], explanation: It moved.}
  - {repos: [other], blockregexps: [^new/]}
require_matching_label:
  - &kind {org: acme, repo: rocket, prs: true, branch: v1.0, regexp: ^kind/, missing_label: needs-kind}
  - {<<: *kind, branch: main}
  - {org: acme, issues: true, regexp: ^area/, missing_label: needs-area, missing_comment: Pick one.}
"""
CONFIG = r"""prowjob_namespace: prow
plank:
  default_decoration_configs:
    "*": {timeout: 2h}
owners_dir_denylist:
  default: [^third_party/]
  repos: {acme/rocket: [^samples/], other: [^x/]}
tide:
  sync_period: 1m
  merge_method: {acme/rocket: squash, other/thing: rebase}
  queries:
    - orgs: [acme]
      labels: [lgtm, approved, "dco-signoff: yes"]
      missingLabels: [do-not-merge/hold]
"""
JOBS = r"""presets:
  - labels: {preset-proxy: "true"}
    env: [{name: PROXY, value: "https://proxy.example"}]
presubmits:
  acme/rocket:
    - name: unit
      skip_if_only_changed: '^docs/|\.md$'
      decorate: true
      labels: {preset-proxy: "true"}
      spec:
        containers:
          - image: python:3.12
            command: [pytest]
            args: [-k, not slow]
    - name: train
      always_run: true
      decoration_config: {timeout: 1h}
      spec:
        nodeSelector: {pool: big}
        containers:
          - image: cuda:12
            command: [./train.sh]
            env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}]
            resources: {limits: {nvidia.com/gpu: 1}}
postsubmits:
  acme/rocket: [{name: publish}]
periodics:
  - {name: nightly, extra_refs: [{org: acme, repo: rocket}]}
  - {name: elsewhere, extra_refs: [{org: other, repo: thing}]}
"""
SITE = {"plugins.yaml": PLUGINS, "config.yaml": CONFIG, "jobs/rocket.yaml": JOBS}
FAMILIES = ["area/*", "committee/*", "kind/*", "language/*", "priority/*", "sig/*", "triage/*", "wg/*"]


def imported(files, *arguments):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    result = CliRunner().invoke(importing.app, list(arguments), catch_exceptions=False)
    if result.exit_code == 0:
        read_config({CONFIG_PATH: result.stdout_bytes})
    return result


def config_of(result):
    assert result.exit_code == 0, result.stderr
    return yaml.safe_load(result.stdout) or {}


def in_repo(container=(), **keys):
    containers = [{"command": ["make"], **dict(container)}]
    job = {"name": "unit", "always_run": True, "spec": {"containers": containers}, **keys}
    return {".prow.yaml": yaml.safe_dump({"presubmits": [job]})}


def clone_of(name):
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "remote", "add", "origin", f"git@github.example:{name}.git"], check=True)


def test_a_repository_gets_its_own_and_its_organisations_settings_and_no_defaults():
    assert config_of(imported(SITE, "--repo", "Acme/Rocket")) == {
        "trusted_bots": ["dependabot"],
        "owners": {"need_access": False, "ignored_directories": ["^third_party/", "^samples/"]},
        "approve": {"require_self_approval": True},
        "lgtm": {"review_acts_as_lgtm": True, "who": "owners"},
        "review_requests": {"count": 1, "ignore_drafts": True},
        "milestones": {"maintainers": ["acme/leads"]},
        "labels": {
            "allowed": [*FAMILIES, "api-review"],
            "restricted": {"cleared": ["bo", "acme/safety"]},
            "size": {"xxl": 2000},
            "needs_rebase": True,
            "release_notes": True,
            "required": {
                "needs-kind": {"pattern": "^kind/", "on": ["pulls"], "branches": [r"^v1\.0$", "^main$"]},
                "needs-area": {"pattern": "^area/", "on": ["issues"], "comment": "Pick one."},
            },
            "blocked_paths": [{"patterns": ["^old/"], "except_patterns": [r"\.md$"], "explanation": "It moved."}],
        },
        "jobs": {
            "unit": {
                "run": "pytest -k 'not slow'",
                "env": {"PROXY": "https://proxy.example"},
                "image": "python:3.12",
                "timeout": "2h",
                "skip_if_only_changed": {"regex": r"^docs/|\.md$"},
            },
            "train": {"run": "./train.sh", "secrets": ["TOKEN"], "image": "cuda:12", "runs_on": "gpu"},
        },
        "dco": True,
        "merge": {"method": "squash"},
    }


def test_all_that_is_not_carried_is_listed_with_its_line_here_and_in_the_config():
    result = imported(SITE, "--repo", "acme/rocket")
    listed = result.stderr.partition("\n\n")[0].splitlines()[1:]
    starts = [
        "jobs/rocket.yaml:15: presubmit train: carried without its nodeSelector;",
        "jobs/rocket.yaml:26: postsubmit publish",
        "jobs/rocket.yaml:28: periodic nightly",
        "plugins.yaml:24: lgtm.trusted_team_for_sticky_lgtm",
        "plugins.yaml:29: blunderbuss.from_the_future",
    ]
    assert [line.strip()[: len(start)] for line, start in zip(listed, starts, strict=True)] == starts
    assert all(f"#   {start}" in result.stdout for start in starts)
    assert "reviews.block_on_requested_changes" in result.stderr.partition("Changes in meaning:")[2]


def test_plugins_that_are_off_turn_our_defaults_off_and_carry_no_settings():
    result = imported({"plugins.yaml": PLUGINS}, "--repo", "acme/attic")
    assert config_of(result) == {
        "lgtm": {"required": 0},
        "review_requests": {"count": 0},
        "labels": {"allowed": [], "from_owners": False, "work_in_progress": False},
    }
    assert "approve is off" in result.stderr
    assert "sticky" not in result.stderr


def test_an_organisation_gets_its_defaults_and_a_list_of_repositories_that_differ():
    result = imported(SITE | in_repo(), "--repo", "acme")
    assert config_of(result)["approve"] == {"issue_required": True}
    assert config_of(result).keys().isdisjoint({"jobs", "merge"})
    for text in ("merging is left off", "--repo acme/rocket", "--repo acme/attic", ".prow.yaml:1:", "in acme/.github"):
        assert text in result.stderr


@pytest.mark.parametrize(
    ("query", "lgtm"),
    [
        ("{repos: [a/b], labels: [lgtm]}", None),
        ("{repos: [a/b], labels: [approved]}", {"required": 0}),
        ("{orgs: [a], excludedRepos: [a/b], labels: [lgtm]}", {"required": 0}),
    ],
)
def test_an_lgtm_is_required_if_tide_wants_one(query, lgtm):
    result = imported({"prow.yaml": f"plugins: {{a/b: [lgtm]}}\ntide: {{queries: [{query}]}}"})
    assert config_of(result).get("lgtm") == lgtm


def test_the_repository_is_the_checkouts_or_else_must_be_chosen():
    result = imported(SITE)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--repo. The files name:\n  acme\n  acme/attic\n  acme/rocket\n" in result.stderr
    assert "Did you mean acme/rocket?" in imported({}, "--repo", "acne/rocket").stderr
    clone_of("acme/rocket")
    assert imported({}).stdout.startswith("# Imported from Prow's settings for acme/rocket.")


def test_the_jobs_of_the_repository_that_holds_prows_config_stay_its_own():
    clone_of("acme/infra")
    result = imported({"plugins.yaml": PLUGINS} | in_repo(), "--repo", "acme/rocket")
    assert "jobs" not in config_of(result)
    assert ".prow.yaml:1: these jobs are in a checkout of acme/infra" in result.stderr


def test_a_folders_other_files_are_skipped_and_a_prow_folder_replaces_the_file():
    others = {"mkdocs.yml": "plugins: [search]\nx: !ENV y", "chart.yaml": "{{- if .a }}", "testdata/p.yaml": PLUGINS}
    result = imported(others | in_repo() | {".prow/any.yml": in_repo(name="lint")[".prow.yaml"].encode("utf-16")})
    assert config_of(result) == {"jobs": {"lint": {"run": "make"}}}
    assert ".prow.yaml:1: Prow reads the .prow folder" in result.stderr


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"extra_refs": [{"org": "a", "repo": "b"}]}, "other repositories"),
        ({"container": {"command": None}}, "one container with a command"),
        ({"name": "x\nmode: shadow", "agent": "jenkins"}, r"x\nmode: shadow"),
    ],
)
def test_a_job_that_would_behave_differently_is_listed_instead(keys, reason):
    result = imported(in_repo(**keys))
    assert config_of(result) == {}
    assert reason in result.stderr


def job(name, container=(), **keys):
    return {"name": name, "spec": {"containers": [{"command": ["make"], **dict(container)}]}, **keys}


def site(presubmits=(), postsubmits=(), **sections):
    jobs = {"presubmits": {"a/b": list(presubmits)}, "postsubmits": {"a/b": list(postsubmits)}}
    return imported({"prow.yaml": yaml.dump(jobs | sections, Dumper=yaml.CSafeDumper)})


def test_presubmits_run_when_they_did_in_prow():
    result = site(
        [
            job("flaky", always_run=True, optional=True, context="ci/flaky"),
            job("quiet", skip_report=True),
            job("gpu", run_if_changed=r"\.cu$", branches=["^main$", "release"], skip_branches=["^release-0"]),
            job("last", run_before_merge=True, optional=True, run_if_changed="^src/"),
            job("each", run_before_merge=True, always_run=True),
        ]
    )
    assert config_of(result) == {
        "checks": {"ignore": ["ci/flaky"]},
        "jobs": {
            "flaky": {"run": "make", "optional": True},
            "quiet": {"run": "make", "optional": True, "manual": True},
            "gpu": {
                "run": "make",
                "run_if_changed": {"regex": r"\.cu$"},
                "branches": ["main", ".*release.*"],
                "skip_branches": ["release-0.*"],
            },
            "last": {"run": "make", "level": "L2"},
            "each": {"run": "make"},
        },
    }
    assert "Not carried" not in result.stderr
    assert "its run_if_changed no longer starts it sooner" in result.stderr


def test_a_name_that_cannot_stay_is_changed_and_the_config_passes_the_check():
    result = site([job(name) for name in ("all", "Cancel", "l2", "e2e", "E2E", "e2e", "ci/unit tests")])
    assert list(config_of(result)["jobs"]) == [
        *("all-presubmit", "Cancel-presubmit", "l2-presubmit"),
        *("e2e", "E2E-presubmit", "e2e-presubmit-2", "ci-unit-tests"),
    ]
    assert result.stderr.count("so it is called") == 6
    Path(".github").mkdir()
    Path(CONFIG_PATH).write_text(result.stdout)
    assert read_folder(Path(), None).policy.config.jobs.keys() == config_of(result)["jobs"].keys()


def test_a_pod_becomes_keys_and_a_value_that_is_rejected_is_left_out():
    env = [
        {"name": "HOME", "value": "/root"},
        {"name": "WORD", "value": "null"},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}},
    ]
    limits = {"nvidia.com/gpu": 4, "memory": "8G", "cpu": 2}
    result = site(
        [
            job("big", {"env": env, "workingDir": "src", "resources": {"limits": limits}}, always_run=True),
            job("odd", {"image": "{{.Image}}", "workingDir": "/app", "resources": {"limits": {"memory": "2Gi"}}}),
            job("decorated", {"workingDir": "src"}, decorate=True, decoration_config={"timeout": "1h30m0s"}),
        ]
    )
    assert config_of(result)["jobs"] == {
        "big": {"run": "make", "env": {"WORD": "null"}, "secrets": ["TOKEN"], "workdir": "src"}
        | {"runs_on": "gpu", "gpus": 4, "memory": "7630Mi"},
        "odd": {"run": "make", "memory": "2Gi", "manual": True},
        "decorated": {"run": "make", "timeout": "1h30m0s", "manual": True},
    }
    assert read_config({CONFIG_PATH: result.stdout_bytes}).jobs["big"].env == {"WORD": "null"}
    for text in (
        *("sets HOME itself", "NODE will not be set", "without its limits.cpu;", "--secret TOKEN (token in hub)"),
        *("expected an image's name", "found '/app'", "whatever workingDir says", "--network always"),
    ):
        assert text in result.stderr


def test_postsubmits_of_the_default_branch_run_after_a_merge():
    docs = {"args": ["docs"]}
    result = site(
        [job("unit", always_run=True), job("docs", docs, always_run=True, branches=["^release-"])],
        [
            job("post-unit", branches=["^main$"]),
            job("docs", docs, skip_branches=["^gh-pages$"]),
            job("tags", branches=[r"^v\d+"]),
            job("release", run_if_changed="^VERSION$"),
            job("never", always_run=False),
        ],
    )
    assert config_of(result)["jobs"] == {
        "unit": {"run": "make", "after_merge": True},
        "docs": {"run": "make docs", "branches": ["release-.*"]},
        "docs-postsubmit": {"run": "make docs", "after_merge": "only", "skip_branches": ["gh-pages"]},
        "release": {"run": "make", "after_merge": "only", "run_if_changed": {"regex": "^VERSION$"}},
    }
    for text in ("tags: it is for neither", "never: it has"):
        assert text in result.stderr


def test_tides_context_options_become_checks():
    own = {"required-contexts": ["unit", "tide", "a*"], "optional-regex-contexts": ["^(codecov|snyk)/", r"\d"]}
    options = {
        "required-contexts": ["cla"],
        "optional-contexts": ["Nightly"],
        "from-branch-protection": True,
        "skip-unknown-contexts": True,
        "orgs": {"a": {"repos": {"b": own, "c": {"required-contexts": ["theirs"]}}}},
    }
    protection = {"protect": True, "orgs": {"a": {"required_status_checks": {"contexts": ["cla", "lint"]}}}}
    sections = {"tide": {"queries": [{"orgs": ["a"]}], "context_options": options}, "branch-protection": protection}
    assert config_of(site([job("unit", always_run=True)], **sections))["checks"] == {
        "required": ["cla", "lint"],
        "ignore": ["*"],
    }

    own |= {"required-if-present-contexts": ["docs"], "branches": {"old": {"required-contexts": ["legacy"]}}}
    result = site([job("unit", always_run=True, agent="jenkins")], **sections)
    assert config_of(result)["checks"] == {
        "required": ["cla", "unit", "lint"],
        "ignore": ["Nightly", "codecov/*", "snyk/*"],
    }
    for text in (
        "also ignore docs, unit, the checks of",
        "b.branches.old: each branch",
        r"equal \d",
        "has a wildcard",
    ):
        assert text in result.stderr


QUERY = {"repos": ["a/b"], "labels": ["lgtm", "approved"]}


def test_tide_becomes_the_merge_section_which_passes_the_check():
    query = {
        "labels": ["lgtm", "approved", "cla: yes"],
        "missingLabels": ["do-not-merge/hold", "needs-rebase", "needs-ok-to-test", "frozen"],
        "includedBranches": ["main", "release-1.4"],
        "reviewApprovedRequired": False,
    }
    tide = {
        "queries": [query | {"orgs": ["a"]}, query | {"repos": ["a/b"]}, {"orgs": ["a"], "excludedRepos": ["a/b"]}],
        "merge_method": {"a": {"*": "rebase", "b": "squash"}, "a/b@main": "squash", "a/c@main": "merge"},
        "rebase_label": "tide/rebase",
        "merge_commit_template": {"a": {"title": "#{{ .Number }}: {{ .Title }}", "body": "{{ range .Labels }}"}},
        "batch_size_limit": {"*": 5, "a/b": -1},
        "blocker_label": "tide/blocker",
        "priority": [{"labels": ["urgent"]}, {"labels": ["bug", "small"]}, {"labels": ["flake"]}],
    }
    result = site([job("unit", always_run=True), job("far", optional=True, agent="jenkins")], tide=tide)
    assert config_of(result)["merge"] == {
        "branches": ["main", r"release-1\.4"],
        "require_labels": ["cla: yes"],
        "block_labels": ["frozen"],
        "method": "squash",
        "method_labels": {"tide/rebase": "rebase"},
        "title": "#{number}: {title}",
        "batch": 1,
        "blocker_label": "tide/blocker",
        "priority_labels": ["urgent", "flake"],
    }
    for text in ("write merge.body", "choose one for this group", "merge.block_labels (frozen)", "switch Tide off"):
        assert text in result.stderr
    Path(".github").mkdir()
    Path(CONFIG_PATH).write_text(result.stdout)
    assert CliRunner().invoke(app, ["check"]).output.startswith("No errors")
    Path("prow.yaml").write_text(yaml.safe_dump({"tide": {"queries": [QUERY]}}))
    assert read_config({CONFIG_PATH: imported({}).stdout_bytes}).merge == MergeConfig()


@pytest.mark.parametrize(("limit", "window"), [(5, 5), (0, 100), (500, 100)])
def test_tides_batch_limit_does_not_switch_batches_on(limit, window):
    result = site(tide={"queries": [QUERY], "batch_size_limit": {"*": limit}})

    assert config_of(result)["merge"] == {"window": window}
    assert "each in its own build" in result.stderr


@pytest.mark.parametrize(
    ("tide", "others", "reason"),
    [
        ({"queries": [QUERY | {"milestone": "v1"}]}, {}, "tide.queries.milestone has no"),
        ({"queries": [QUERY | {"reviewApprovedRequired": True}]}, {}, "tide.queries.reviewApprovedRequired has no"),
        ({"queries": [QUERY | {"author": "bot"}]}, {}, "tide.queries.author has no"),
        ({"queries": [QUERY | {"labels": ["bug,docs"]}]}, {}, "Tide takes any one of bug,docs"),
        ({"merge_method": {"a/b@main": "squash"}}, {}, "tide.merge_method.a/b@main is for some"),
        ({"merge_method": {"a": "ifNecessary"}}, {}, "merge.method cannot be set"),
        ({"context_options": {"required-contexts": ["e2e*"]}}, {}, "Tide awaits the status e2e*"),
        ({"context_options": {"required-contexts": ["x"]}}, {"presubmits": [job("x")]}, "Tide awaits the status x"),
        ({}, {"presubmits": [job("far", agent="jenkins")]}, "Tide requires presubmit far"),
        ({}, {"plugins": {"a/b": ["approve"]}}, "the lgtm plugin is off"),
    ],
)
def test_merging_is_left_off_where_pacegate_would_ask_less_than_tide(tide, others, reason):
    result = site(tide={"queries": [QUERY], "blocker_label": "stop"} | tide, **others)
    assert "merge" not in config_of(result)
    assert f"merging is left off: {reason}" in result.stderr
    assert "tide.blocker_label: merging is left off" in result.stderr


def test_commit_templates_carry_if_they_only_insert_fields():
    assert as_template("{x} \n{{- .Body -}}\n by {{.Author.Login}}") == "{{x}}{body}by {author}"
    assert [as_template(each) for each in ("{{ .Milestone }}", "{{ .Title | html }}")] == [None, None]


def test_trigger_and_override_settings():
    result = site(
        plugins={"a/b": ["trigger", "override"]},
        triggers=[{"repos": ["a"], "ignore_ok_to_test": True, "trigger_github_workflows": True}],
        override={"allow_top_level_owners": True, "allowed_github_teams": {"a/b": ["leads"], "c": ["others"]}},
    )
    assert config_of(result)["ignore_commands"] == ["/ok-to-test"]
    assert result.stderr.count("only the repository's admins may /override") == 2
    assert "workflows" not in result.stderr


def test_the_script_passes_the_arguments_that_the_container_got():
    words = ["it's; *", "", "$HOME `id`", "$(B)/x", "$$(B)", "$(date)", "pr-$(PULL_NUMBER)", "two\nlines"]
    values = [("A", "a b"), ("B", "$(A)'c"), ("A", "later"), ("C", "$$(A) $(date)")]
    env = [{"name": name, "value": value} for name, value in values]
    job = config_of(imported(in_repo({"command": ["printf", "%s|"], "args": words, "env": env})))["jobs"]["unit"]
    assert job["env"] == {"A": "a b", "C": "$(A) $(date)"}
    variables = {"PATH": os.defpath, "PULL_NUMBER": "7", **job["env"]}
    done = subprocess.run(["bash", "-ec", job["run"]], env=variables, capture_output=True, text=True)
    assert done.stdout == "it's; *||$HOME `id`|a b'c/x|$(B)|$(date)|pr-7|two\nlines|"


PIECES = ["^", "$", "a", "b", "/", r"\.x", ".*", "[^/]*", "|", "(a|b/)", "(.*/)?", "(^|/)", "a?"]


def test_branches_and_check_names_match_where_the_expression_is_found():
    names = ["a", "b", "ab", "ba", "a/b", "b/a.x", "a.xy", "a..", "c"]
    for expression in [
        *map("".join, product(PIECES, repeat=2)),
        "^a|b$",
        "^*a",
        r"a\.*",
        "(?i)^A$",
        "^(a|b)$",
        "^a/*$",
        "[a*]b",
        r"\w*b",
    ]:
        found = list(filter(regex.compiled(expression).search, names))
        assert list(filter(regex.compiled(as_whole_name(expression)).fullmatch, names)) == found, expression
        if patterns := as_name_patterns(expression):
            assert [name for name in names if not ChecksConfig(ignore=patterns).counts([name])] == found, expression


def test_output_makes_a_new_file_and_never_replaces_one():
    assert "add `mode: shadow`" in imported(in_repo()).stderr
    assert imported({}, "--shadow", "--output", CONFIG_PATH).stdout == ""
    written = Path(CONFIG_PATH).read_text()
    assert list(yaml.safe_load(written).items()) == [("mode", "shadow"), ("jobs", {"unit": {"run": "make"}})]
    again = imported({}, "--output", CONFIG_PATH)
    assert (again.exit_code, Path(CONFIG_PATH).read_text()) == (2, written)
    assert "exists already" in again.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("plugins:\n\ta: [lgtm]", "p.yaml:2: invalid YAML: indent with spaces"),
        ("plugins:\n  a:\n    plugins: lgtm", "p.yaml:3: plugins.a.plugins: expected a list"),
        ("plugins: {a: [size]}\nsize:\n  s: ten", "p.yaml:3: size.s: expected a whole number"),
        ("plugins: {a: [lgtm]}\nowners_dir_denylist: {default: ['*x']}", "p.yaml:2: owners_dir_denylist.default: not"),
        ("kind: Secret", "p.yaml:1: not one of Prow's files"),
        ("kind: ConfigMap", "p.yaml:1: not one of Prow's files"),
        ("", "p.yaml:1: not one of Prow's files"),
    ],
)
def test_bad_input_is_refused_with_its_line(content, message):
    result = imported({"p.yaml": content}, "p.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(message)


def test_a_misspelt_key_is_listed():
    result = imported({"p.yaml": "plugins:\n  a: {plugin: [lgtm]}\naprove: [{repos: [a]}]"})
    assert "p.yaml:2: plugins.a.plugin: not a key" in result.stderr
    assert "p.yaml:3: aprove: not a key" in result.stderr


def test_a_folder_without_prows_files_is_refused():
    result = imported({"a.yaml": "a: b"})
    assert result.exit_code == 2
    assert "Found none of Prow's files" in result.stderr


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


WHOLE_SITE = yaml.safe_load(PLUGINS + CONFIG + JOBS)
ODD_VALUES = st.text(max_size=6) | st.sampled_from([None, True, -1, 99, "lgtm", "(", "x" * 70, [], [None], {"a": {}}])


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_input_gives_a_config_that_loads_or_a_clean_refusal(data):
    site = yaml.load(yaml.dump(WHOLE_SITE, Dumper=yaml.CSafeDumper), yaml.CSafeLoader)
    for _ in range(data.draw(st.integers(1, 3))):
        places = list(slots(site))
        parent, key = places[data.draw(st.integers(0, len(places) - 1))]
        parent[key] = yaml.safe_load(yaml.safe_dump(data.draw(ODD_VALUES)))
    result = imported({"p.yaml": yaml.dump(site, Dumper=yaml.CSafeDumper)}, "--repo", "acme/rocket", "p.yaml")
    assert result.exit_code == 0 or (result.exit_code == 2 and result.stderr.startswith("p.yaml:"))
