"""Doctor's checks of one repository: its config, OWNERS, labels, runners and required status check."""

from collections.abc import Iterator, Mapping, Sequence

from pacegate.doctor.findings import Diagnosis, failure, guarded, listed, ok, warning
from pacegate_bot.github.client import Remote
from pacegate_bot.github.diagnostics import RepositoryInfo, read_files, read_labels, read_required_checks
from pacegate_bot.github.lookups import organization_file
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.labels import normalized
from pacegate_bot.model.permissions import MERGING, PUSHING, missing_permissions
from pacegate_bot.owners import audit
from pacegate_bot.owners.codeowners import CODEOWNERS_PATHS
from pacegate_bot.owners.files import ALIASES, OWNERS, Role
from pacegate_bot.rules.policy import Policy, read_policy
from pacegate_bot.settings.config import CONFIG_PATHS, INHERITED, Config
from pacegate_bot.settings.yaml_loader import SIZE_LIMIT
from pacegate_runner.devices import fits
from pacegate_runner.figures import counted
from pacegate_runner.protocol import Offer

_REQUIRED = "required check"


def check_repository(
    remote: Remote,
    served: RepositoryInfo,
    app_id: int | None,
    granted: Mapping[str, str] | None,
    online: Sequence[Offer],
    is_fine_grained: bool = False,
) -> Iterator[Diagnosis]:
    """Check one repository. With a token instead of an App, `app_id` and `granted` are None."""
    if granted is None and not served.may_push:
        yield failure("permissions", "the token's account cannot write here", "Give that account write access.")
    files = read_files(remote, (*CONFIG_PATHS, OWNERS, ALIASES, *CODEOWNERS_PATHS))
    inherited = {path: organization_file(remote, path, SIZE_LIMIT) for path in (*CONFIG_PATHS, ALIASES)}
    policy = read_policy(files | {INHERITED + path: text for path, text in inherited.items() if text is not None})
    config = policy.config
    if problems := [*policy.config_problems, *audit.errors(policy.owners)]:
        yield failure("config", str(problems[0]), "`pacegate check` in a checkout lists every error.")
    elif not policy.owners.files:
        yield warning("config", "the root has no OWNERS file", "Run `pacegate init` in a checkout, and commit it.")
    else:
        yield ok("config", f"valid, with {counted(len(config.all_jobs), 'job')}")
    if is_fine_grained and served.repository.private and not config.checks.ignores_all:
        remedy = 'Use an App or a classic token, or ignore external CI: `checks: {ignore: ["*"]}`.'
        yield failure("permissions", "a fine-grained token cannot read checks here, so nothing turns green", remedy)
    if (
        granted is not None
        and config.merge
        and config.merge.queue == "pacegate"
        and (gap := missing_permissions(MERGING, granted))
    ):
        remedy = "Grant that on the App's Permissions page, and accept it for the installation."
        yield (failure if PUSHING in gap else warning)("permissions", f"merging needs {listed(gap)}", remedy)
    demands = {name: job.spec(name).vetted(True).demand for name, job in config.all_jobs.items()}
    if online and (unfit := [name for name, each in demands.items() if not any(fits(each, one) for one in online)]):
        yield warning("runners", f"no online runner fits {listed(unfit)}", "Start one that does, or edit `runs_on`.")
    yield from guarded("labels", _check_labels(remote, policy))
    yield from guarded(_REQUIRED, _check_required(remote, served.default_branch, config, app_id))


def _check_labels(remote: Remote, policy: Policy) -> Iterator[Diagnosis]:
    """Check that the labels which the config and OWNERS name exist. The bot creates its own on first use."""
    labels, merge = policy.config.labels, policy.config.merge
    entries = (entry for file in policy.owners.files.values() for entry in file.entries if labels.from_owners)
    named = {*(labels.allowed or ()), *labels.restricted}
    named.update(name for each in entries for name in each.names[Role.LABELS])
    if merge:
        named.update(merge.require_labels, merge.priority_labels, merge.method_labels)
    existing = set(map(normalized, read_labels(remote)))
    if missing := sorted(name for name in named if "*" not in name and normalized(name) not in existing):
        remedy = f"Create them at {remote.repository.html_url}/labels"
        yield warning("labels", f"the config or OWNERS names missing labels: {listed(missing)}", remedy)
    else:
        yield ok("labels", "all that the config and the root's OWNERS name exist")


def _check_required(remote: Remote, branch: str, config: Config, app_id: int | None) -> Iterator[Diagnosis]:
    pins = {each.app_id for each in read_required_checks(remote, branch) if each.name.lower() == CONTEXT}
    source = "the App" if app_id else "any source"
    page = f"{remote.repository.html_url}/settings/branches"
    remedy = f"Require `{CONTEXT}` from {source} in a ruleset or protection: {page}"
    if config.mode == "shadow":
        stuck = failure(_REQUIRED, f"`{CONTEXT}` is required, but shadow mode never sets it", "Remove `mode: shadow`.")
        yield stuck if pins else ok(_REQUIRED, "none, as suits shadow mode")
    elif not pins:
        yield warning(_REQUIRED, f"{branch} does not require `{CONTEXT}`, so people can merge past it", remedy)
    elif pins - {None, app_id}:
        yield failure(_REQUIRED, f"{branch} expects `{CONTEXT}` from another App, so nothing can merge", remedy)
    elif app_id not in pins:
        yield warning(_REQUIRED, f"{branch} takes `{CONTEXT}` from anyone with write access", remedy)
    else:
        yield ok(_REQUIRED, f"{branch} requires `{CONTEXT}` from {source}")
