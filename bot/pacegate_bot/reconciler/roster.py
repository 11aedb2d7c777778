"""Builds the `Roster`: picks the people and teams that a reconcile needs, and reads their roles and members."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.features.review import assign
from pacegate_bot.github.permissions import Permissions, Team
from pacegate_bot.model.facts import Access, Person, Roster, Snapshot
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.owners.areas import names_to_look_up
from pacegate_bot.owners.audit import names_listed
from pacegate_bot.owners.files import is_team
from pacegate_bot.rules.policy import Change, Policy
from pacegate_bot.settings.config import CONFIG_PATH

# Limits on the lookups that an untrusted author can cause: names added to OWNERS, and words after /assign or /cc.
_NEW_TEAM_LIMIT, _NEW_LOGIN_LIMIT, _WORD_LIMIT = 20, 500, 100
_ENOUGH_OWNERS = 20  # a large team is read whole if its sample has fewer members with access


def involved(snapshot: Snapshot, ledger: Ledger, new_comments: Sequence[CommentCommands]) -> set[str]:
    """Everyone in the conversation whose role a rule may ask for."""
    commands = (matched for each in new_comments for matched in each.commands if matched.command in assign.COMMANDS)
    words = (login for each in commands for login in assign.possible_logins(each.argument or ""))
    return {
        *(each.author for each in (*snapshot.comments, *(each.comment for each in new_comments))),
        *(each.author for each in ledger.entries),
        *(each.actor for each in snapshot.events),
        *snapshot.assignees,
        *(snapshot.pull.requested if snapshot.pull else ()),
        *islice(words, _WORD_LIMIT),
    }


def read_roster(
    source: Permissions,
    policy: Policy,
    change: Change,
    logins: Collection[str],
    people: Mapping[str, Person],
    fresh: Collection[str],
) -> Roster:
    """Read the roster for `logins` and the changed files' owners.

    `people` have been looked up already. The logins in `fresh` bypass the cache.
    """
    owners = names_to_look_up(policy.owners, [*change.paths, CONFIG_PATH])
    added = sorted(_added_names(policy, change) - owners)
    new_teams, new_logins = [*filter(is_team, added)], [name for name in added if not is_team(name)]
    owning_teams = set(filter(is_team, owners))
    names = {*policy.config.teams, *owning_teams, *new_teams[:_NEW_TEAM_LIMIT]}
    teams = source.teams(names, {*logins, *people}, fresh)
    owning = {name: team for name, team in teams.items() if name in owning_teams}

    listed = owners.union(new_logins[:_NEW_LOGIN_LIMIT], *(team.certain for team in owning.values()))
    samples = (login for team in owning.values() for login in team.sample or ())
    roles = {login: person.access for login, person in people.items()}
    roles |= source.roles(listed.union(set(logins) - set(people)).difference(fresh), samples)
    members = {name: team.certain | (team.sample or frozenset()) for name, team in teams.items()}
    for name in _poorly_sampled(owning, roles):
        others = source.all_members(name).difference(logins, people)
        members[name] |= others
        roles = source.roles((), others) | roles
    unchecked = {*new_teams[_NEW_TEAM_LIMIT:], *new_logins[_NEW_LOGIN_LIMIT:]}
    return Roster({login: role for login, role in roles.items() if role}, members, frozenset(unchecked))


def _poorly_sampled(teams: Mapping[str, Team], roles: Mapping[str, Access]) -> Iterator[str]:
    """Teams whose sample has too few owners. Their files could wrongly fall to parent owners or to admins."""
    for name, team in teams.items():
        if team.sample is not None and sum(bool(roles.get(login)) for login in team.sample) < _ENOUGH_OWNERS:
            yield name


def _added_names(policy: Policy, change: Change) -> set[str]:
    """The names that the pull request adds to owners files. The author is warned about invalid ones."""
    if change.owners_after is None:
        return set()
    before, after = (
        {(name, path) for name, path, _ in names_listed(tree)} for tree in (policy.owners, change.owners_after)
    )
    return {name for name, _ in after - before}
