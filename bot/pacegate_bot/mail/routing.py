"""Which lists hear of a piece of news, if any."""

from fnmatch import fnmatchcase

from pacegate_bot.mail.render import HIDDEN_KEY
from pacegate_bot.model.mail import MailEvent, MailKind
from pacegate_bot.settings.mail import MailConfig

_GITHUBS_QUEUE = "gh-readonly-queue/"


def recipients(config: MailConfig, news: MailEvent, *, default_branch: str, own_login: str) -> list[str]:
    """As the repository wishes. The operator has the last word."""

    def is_muted(login: str | None) -> bool:
        named = {name.removesuffix("[bot]") for name in config.bots}
        return login is not None and _is_a_bot(login, news, own_login) and login.removesuffix("[bot]") not in named

    if (topic := news.topic) is None:
        branch, patterns = news.push.branch if news.push else "", config.commits.branches
        if patterns:
            is_wanted = any(fnmatchcase(branch, pattern) for pattern in patterns)
        else:  # bots merge into the default branch; their other branches are scaffolding
            is_wanted = branch == default_branch or not (is_muted(news.actor) or branch.startswith(_GITHUBS_QUEUE))
        return list(dict.fromkeys(config.commits.to)) if is_wanted else []

    if news.kind in (
        MailKind.CLOSED,
        MailKind.REOPENED,
        MailKind.MERGED,
    ):  # the end of a person's work is news, whoever ends it
        is_wanted = not (is_muted(topic.author) and is_muted(news.actor or topic.author))
    elif news.kind is MailKind.EDITED:  # a bot keeps its comments up to date all day long
        is_wanted = not (_is_a_bot(news.writer or "", news, own_login) or is_muted(news.actor))
    else:
        is_wanted = not is_muted(news.actor or topic.author)
    routes = config.pull_requests if topic.is_pull else config.issues
    return list(dict.fromkeys(routes.addresses(news.kind))) if is_wanted else []


def _is_a_bot(login: str, news: MailEvent, own_login: str) -> bool:
    """With a token, Pacegate writes under a person's login, and only its hidden key tells the two apart."""
    return login.endswith("[bot]") or (login == own_login and HIDDEN_KEY.search(news.body) is not None)
