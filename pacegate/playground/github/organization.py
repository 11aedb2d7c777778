"""Simulates a large organisation, whose many members can access its repositories through the base permission."""

from pacegate.playground.github.hub import Hub


def member_logins(count: int) -> list[str]:
    return [_login(number) for number in range(count)]


def _login(number: int) -> str:
    return f"member{number:04}"


def add_default_readers(hub: Hub) -> None:
    """Gives each organisation's repository the `default_readers` that it does not have yet."""
    count, role = hub.roughness.default_readers, hub.roughness.base_permission
    for repository in hub.repositories.values():
        if count and repository.owner.type == "Organization" and _login(count - 1) not in repository.roles:
            for login in member_logins(count):
                hub.members.add((repository.owner.login.lower(), hub.account(login).login))
                repository.roles.setdefault(login, role)
