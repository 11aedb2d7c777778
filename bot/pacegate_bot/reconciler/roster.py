"""Decides whose access and whose membership of teams a pass needs, and reads them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.features.review import assign
from pacegate_bot.github.permissions import Permissions, Team
from pacegate_bot.model.facts import Access, Person, Roster, Snapshot
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.owners.areas import names_claiming
from pacegate_bot.owners.audit import names_listed
from pacegate_bot.owners.files import is_team
from pacegate_bot.rules.policy import Change, Policy
from pacegate_bot.settings.config import CONFIG_PATH

# How many a stranger can make the bot look up: names that they add to OWNERS, and words after /assign or /cc.
_NEW_TEAM_LIMIT, _NEW_LOGIN_LIMIT, _WORD_LIMIT = 20, 500, 100
_ENOUGH_OWNERS = 20  # with access, in the sample of a large team


def involved(snapshot: Snapshot, ledger: Ledger, readings: Sequence[CommentCommands]) -> set[str]:
    """Everyone in the conversation whose role a rule may ask for."""
    requests = (request for each in readings for request in each.requests if request.command in assign.COMMANDS)
    words = (login for each in requests for login in assign.possible_logins(each.argument or ""))
    return {
        *(each.author for each in (*snapshot.comments, *(each.remark for each in readings))),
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
    """For `logins` and the changed files' owners. `people` have been looked up already, and `fresh` just now."""
    owners = names_claiming(policy.owners, [*change.paths, CONFIG_PATH])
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
    """A team that seemed to have no owners, or too few, would hand its files to the owners above or to the admins."""

    def with_access(logins: Iterable[str]) -> int:
        return sum(bool(roles.get(login)) for login in logins)

    return (
        name for name, team in teams.items() if team.sample is not None and with_access(team.sample) < _ENOUGH_OWNERS
    )


def _added_names(policy: Policy, change: Change) -> set[str]:
    """Those that the pull request adds to some file, which it is told about if they do not count."""
    if change.owners_after is None:
        return set()
    before, after = (
        {(name, path) for name, path, _ in names_listed(tree)} for tree in (policy.owners, change.owners_after)
    )
    return {name for name, _ in after - before}
