"""The format of a rehearsal."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from bot.settings.document import Place
from bot.settings.schema import Section
from bot.settings.values import Duration, Text, Texts


def _inside_repository(path: str) -> str:
    if {"", ".", "..", ".git"} & set(path.split("/")):
        raise ValueError("expected a path inside the repository, such as src/x.py")
    return path


def _checked_login(login: str) -> str:
    if not login.removesuffix("[bot]").replace("-", "").replace("_", "").isalnum():
        raise ValueError("expected a GitHub login")
    return login


RepositoryPath = Annotated[str, AfterValidator(_inside_repository)]
Files = dict[RepositoryPath, Annotated[str, BeforeValidator(lambda content: content or "")]]
Name = Annotated[str, AfterValidator(_checked_login)]


class Commit(Section):
    files: Files = {}
    rename: dict[RepositoryPath, RepositoryPath] = {}
    delete: Texts = ()
    message: str | None = None


class NewIssue(Section):
    title: str = "A change"
    body: str = ""


class NewPull(Commit, NewIssue):
    pass


class Rewording(Section):
    step: int
    to: str


class Expectation(Section):
    labels: Texts = ()
    no_labels: Texts = ()
    says: Texts = ()
    never_says: Texts = ()
    status: Literal["success", "pending", "failure"] | None = None


_UNSIGNED = ("wait", "expect")
_OPENERS = ("open", "issue")


class Step(Section):
    who: Name | None = None
    webhook: Literal["lost"] | None = None
    open: NewPull | None = None
    issue: NewIssue | None = None
    comment: str | None = None
    review: Literal["approve", "request_changes", "comment"] | None = None
    inline: str | None = None
    push: Commit | None = None
    land: Commit | None = None
    rebase: bool = False
    label: Text | None = None
    unlabel: Text | None = None
    edit: Rewording | None = None
    erase: int | None = None
    close: bool = False
    reopen: bool = False
    wait: Duration | None = None
    expect: Expectation | None = None

    @classmethod
    def actions_in(cls, given: Mapping[str, Any]) -> list[str]:
        """A review's text is its `comment`, which is then no action of its own."""
        extras = {"who", "webhook", *(["comment"] if "review" in given else [])}
        return [key for key in given if key in cls.model_fields and key not in extras]

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        actions = cls.actions_in(given)
        if len(actions) != 1:
            yield (), f"a step does exactly one thing; this one has {' and '.join(actions) or 'none'}"
        elif actions[0] not in _UNSIGNED and "who" not in given:
            yield (), f"say who does this, as in {{who: ana, {actions[0]}: …}}"


class Script(Section):
    people: dict[Name, Literal["admin", "write", "triage", "read", "none"]] = {}
    members: tuple[Name, ...] = ()
    labels: tuple[Annotated[Text, Field(max_length=50)], ...] = ()
    files: Files = {}
    runner_labels: Texts = ()
    steps: tuple[Step, ...]

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        people, steps = given.get("people"), given.get("steps")
        logins = {login.lower() for login in people} if isinstance(people, dict) else set()
        is_opened, spoken = False, set[str]()
        for index, step in enumerate(steps if isinstance(steps, list) else ()):
            if not isinstance(step, dict):
                continue
            if isinstance(who := step.get("who"), str) and who.lower() not in logins:
                yield ("steps", index, "who"), f"'{who}' is not among the people"
            is_opened = is_opened or any(key in step for key in _OPENERS)
            if not is_opened and set(Step.actions_in(step)) - {"land", "wait"}:
                yield ("steps", index), "no pull request or issue is open yet"
            target = step["edit"].get("step") if isinstance(step.get("edit"), dict) else step.get("erase")
            if target is not None and str(target) not in spoken:
                yield ("steps", index), f"step {target} is not an earlier step in which someone wrote something"
            if step.keys() & {*_OPENERS, "comment", "review", "inline"}:
                spoken.add(str(index + 1))
