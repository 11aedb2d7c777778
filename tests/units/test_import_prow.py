import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bot.settings.config import CONFIG_PATH, read_config
from pacegate.cli import importing
from pacegate.prow.globs import as_globs
from runners import regex
from runners.globs import matching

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


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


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
    containers = [{"image": "busybox", "command": ["make"], **dict(container)}]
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
                "run": "export PROXY=https://proxy.example\npytest -k 'not slow'",
                "timeout": "2h",
                "skip_if_only_changed": ["docs/**", "**/*.md"],
            },
            "train": {"run": "./train.sh", "runs_on": "gpu"},
        },
    }


def test_all_that_is_not_carried_is_listed_with_its_line_here_and_in_the_config():
    result = imported(SITE, "--repo", "acme/rocket")
    listed = result.stderr.partition("\n\n")[0].splitlines()[1:]
    starts = [
        "config.yaml:10: tide.merge_method.acme/rocket",
        "config.yaml:12: Tide query",
        "config.yaml:13: tide.queries.labels (dco-signoff: yes)",
        "jobs/rocket.yaml:6: presubmit unit is carried without its image python:3.12;",
        "jobs/rocket.yaml:15: presubmit train is carried without its image cuda:12, nodeSelector;",
        "jobs/rocket.yaml:21: presubmit train: TOKEN will not be set",
        "jobs/rocket.yaml:26: postsubmit publish",
        "jobs/rocket.yaml:28: periodic nightly",
        "plugins.yaml:11: plugin dco",
        "plugins.yaml:16: plugin cherrypicker",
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
    assert "jobs" not in config_of(result)
    for text in ("--repo acme/rocket", "--repo acme/attic", ".prow.yaml:1:", "in acme/.github"):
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


def test_a_folders_other_files_are_passed_over_and_a_prow_folder_replaces_the_file():
    others = {"mkdocs.yml": "plugins: [search]\nx: !ENV y", "chart.yaml": "{{- if .a }}", "testdata/p.yaml": PLUGINS}
    result = imported(others | in_repo() | {".prow/any.yml": in_repo(name="lint")[".prow.yaml"].encode("utf-16")})
    assert config_of(result) == {"jobs": {"lint": {"run": "make"}}}
    assert ".prow.yaml:1: Prow reads the .prow folder" in result.stderr


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"optional": True}, "it is optional"),
        ({"always_run": False}, "only on request"),
        ({"always_run": False, "run_if_changed": "^src/"}, "run_if_changed"),
        ({"skip_branches": ["release"]}, "some branches"),
        ({"extra_refs": [{"org": "a", "repo": "b"}]}, "other repositories"),
        ({"container": {"command": None}}, "one container with a command"),
        ({"name": "all"}, "choose another name"),
        ({"name": "x\nmode: shadow", "optional": True}, r"x\nmode: shadow"),
    ],
)
def test_a_job_that_would_behave_differently_is_listed_instead(keys, reason):
    result = imported(in_repo(**keys))
    assert config_of(result) == {}
    assert reason in result.stderr


def test_the_script_passes_the_arguments_that_the_container_got():
    words = ["it's; *", "", "$HOME `id`", "$(B)/x", "$$(B)", "$(date)", "pr-$(PULL_NUMBER)", "two\nlines"]
    env = [{"name": "A", "value": "a b"}, {"name": "B", "value": "$(A)'c"}]
    run = config_of(imported(in_repo({"command": ["printf", "%s|"], "args": words, "env": env})))["jobs"]["unit"]["run"]
    done = subprocess.run(["bash", "-ec", f"PULL_NUMBER=7; {run}"], capture_output=True, text=True)
    assert done.stdout == "it's; *||$HOME `id`|a b'c/x|$(B)|$(date)|pr-7|two\nlines|"


def test_a_job_whose_paths_do_not_translate_always_runs():
    result = imported(in_repo(always_run=False, skip_if_only_changed=r"^v\d+/"))
    assert config_of(result) == {"jobs": {"unit": {"run": "make"}}}
    assert "so it always runs" in result.stderr


@pytest.mark.parametrize(
    ("expression", "globs"),
    [
        (r"^(docs|site)/|\.(md|txt)$", ["docs/**", "site/**", "**/*.md", "**/*.txt"]),
        (r"^(?:.*/)?OWNERS$|(^|/)NOTICE$|^LICENSE$", ["**/OWNERS", "**/NOTICE", "/LICENSE"]),
        (r"^docs/.*\.png$|^[^/]*\.ya?ml$", ["docs/**/*.png", "/*.yml", "/*.yaml"]),
        (r"^README.md$", None),
        (r"^docs/[^/]*$", None),
        (r"(?i)^docs/", None),
    ],
)
def test_common_expressions_become_patterns(expression, globs):
    assert as_globs(expression) == globs


PIECES = ["^", "$", "a", "b", "/", r"\.x", ".*", "[^/]*", "|", "(a|b/)", "(.*/)?", "(^|/)", "a?"]
FOLDERS = ["", "a/", "b/", "ab/", "c/", "a/b/", "c/a/", "b/c/a/"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
@example("^a.*b/")
def test_patterns_match_the_paths_that_the_expression_does(expression):
    if globs := as_globs(expression):
        paths = [folder + name for folder in FOLDERS for name in ("a", "b", "ba", "c", "a.x", "c.x", "a.xy")]
        search = regex.compiled(expression).search
        # A pattern for a file also covers a folder of that name, as the manual says.
        files_only = [path for path in paths if not any(map(search, map(str, Path(path).parents[:-1]))) or search(path)]
        assert matching(globs, files_only) == [path for path in files_only if search(path)]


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
