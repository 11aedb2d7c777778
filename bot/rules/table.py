"""Every feature, in the order in which its needs, comments and commands are listed. docs/extending.md adds one."""

from bot.commands.declaration import Command
from bot.model.facts import Lookup
from bot.model.verdicts import Verdict
from bot.rules import (
    approval,
    assign,
    before_merge,
    blocked_paths,
    build_reports,
    builds,
    checklist,
    cherry_pick,
    cla,
    completeness,
    config_health,
    conflicts,
    freezes,
    gate,
    gating_labels,
    help,
    hold,
    housekeeping,
    job_commands,
    labels,
    lgtm,
    merge_conditions,
    merge_group_copies,
    merge_group_queueing,
    merge_queue,
    nudging,
    objections,
    other_ci,
    overrides,
    owners_health,
    path_labels,
    release_notes,
    reminders,
    required_labels,
    review_requests,
    sign_off,
    size,
    stale,
    triage,
    trust,
    turns,
    twins,
    work_in_progress,
)
from bot.rules.situation import Situation
from bot.settings.config import Config

_DESCRIBED = (
    cla.FEATURE,
    sign_off.FEATURE,
    completeness.FEATURE,
    lgtm.FEATURE,
    approval.FEATURE,
    objections.FEATURE,
    hold.FEATURE,
    work_in_progress.FEATURE,
    config_health.FEATURE,
    owners_health.FEATURE,
    conflicts.FEATURE,
    blocked_paths.FEATURE,
    assign.FEATURE,
    review_requests.FEATURE,
    labels.FEATURE,
    path_labels.FEATURE,
    size.FEATURE,
    triage.FEATURE,
    housekeeping.FEATURE,
    freezes.FEATURE,
    release_notes.FEATURE,
    cherry_pick.FEATURE,
    trust.FEATURE,
    builds.FEATURE,
    job_commands.FEATURE,
    overrides.FEATURE,
    gate.FEATURE,
    build_reports.FEATURE,
    other_ci.FEATURE,
    required_labels.FEATURE,  # from here on most have a last rule, which sees only those above it
    merge_conditions.FEATURE,
    gating_labels.FEATURE,
    before_merge.FEATURE,
    merge_queue.FEATURE,  # these two after all that can add a need
    merge_group_queueing.FEATURE,
    twins.FEATURE,
    merge_group_copies.FEATURE,
    checklist.FEATURE,
    turns.FEATURE,
    nudging.FEATURE,
    reminders.FEATURE,
    stale.FEATURE,
)


def commands_in(config: Config) -> list[Command]:
    """As a repository has them. A label family of its own comes last, so that it can take over no other command."""
    return [*COMMANDS, *labels.own_families(config.labels)]


FEATURES = (*_DESCRIBED, help.describing(commands_in))
COMMANDS = tuple(command for feature in FEATURES for command in feature.commands)
HANDLERS = {command.id: handler for feature in FEATURES for command, handler in feature.commands.items()}
REVIEW_BUTTONS = tuple(button for feature in FEATURES for button in feature.review_buttons.items())


def lookups_for_rules(situation: Situation) -> set[Lookup]:
    if situation.snapshot.pull is None or not situation.snapshot.is_open:
        return set()
    return {lookup for feature in FEATURES if feature.looks_up and (lookup := feature.looks_up(situation))}


def decide(situation: Situation) -> Verdict:
    verdict, snapshot = Verdict(), situation.snapshot
    for feature in FEATURES if snapshot.pull else ():
        if feature.rule and (snapshot.is_open or feature.rule_runs_when_closed):
            verdict |= feature.rule(situation)
    for feature in FEATURES if snapshot.is_open else ():
        if feature.last_rule:
            verdict |= feature.last_rule(situation, verdict)
    for feature in () if snapshot.is_open or snapshot.pull else FEATURES:
        if feature.closed_issue_rule:
            verdict |= feature.closed_issue_rule(situation)
    return verdict
