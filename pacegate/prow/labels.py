"""Converts Prow's plugins that set labels."""

from pacegate.prow.draft import Draft
from pacegate.prow.globs import as_literal
from pacegate.prow.node import Node
from pacegate_bot.settings.labels import FAMILIES, SizeConfig


def label(draft: Draft, plugin: Node) -> None:
    sections = draft.files.sections("label")
    additional = [each for section in sections for each in section["additional_labels"].entries() if each]
    allowed = [f"{family}/*" for family in sorted(FAMILIES)] + [each.text() for each in additional]
    draft.put(plugin, ("labels", "allowed"), list(dict.fromkeys(allowed)))
    for each in additional:
        if each.text().lower().startswith("do-not-merge"):
            draft.warn(each, f"{each.text()} blocks the pacegate status; set and remove it on GitHub, or use /hold")

    lists = draft.target.values_in(*(section["restricted_labels"] for section in sections))
    rules = {rule["label"].text().lower(): rule for each in lists for rule in each.entries()}  # the narrowest wins
    for rule in rules.values():
        teams = [f"{draft.target.org}/{team}" for team in rule["allowed_teams"].texts()]
        draft.put(rule, ("labels", "restricted", rule["label"].text()), rule["allowed_users"].texts() + teams)
        draft.skip_unread(rule, {"assign_on": "a label assigns nobody; use /assign"})
    for section in sections:
        draft.skip_unread(section)


def no_label(draft: Draft, plugins: Node) -> None:
    draft.put(plugins, ("labels", "allowed"), [])


def size(draft: Draft, plugin: Node) -> None:
    section = draft.files.section("size")
    defaults = SizeConfig().model_dump()
    bounds = {key: section[key].number() for key in defaults if section[key].number() not in (0, defaults[key])}
    if not bounds or not draft.put(section, ("labels", "size"), bounds):
        draft.put(plugin, ("labels", "size"), True)
    draft.skip_unread(section)


def no_owners_label(draft: Draft, plugins: Node) -> None:
    draft.put(plugins, ("labels", "from_owners"), False)


def no_wip(draft: Draft, plugins: Node) -> None:
    draft.put(plugins, ("labels", "work_in_progress"), False)


def needs_rebase(draft: Draft, plugin: Node) -> None:
    draft.put(plugin, ("labels", "needs_rebase"), True)


def release_note(draft: Draft, plugin: Node) -> None:
    draft.put(plugin, ("labels", "release_notes"), True)
    draft.skip_unread(
        draft.files.section("release_note"), {"guidelines_url": "link it from your pull request template"}
    )


def blockade(draft: Draft, plugin: Node) -> None:
    carried: list[dict[str, object]] = []
    for entry in draft.files.entries("blockades"):
        if draft.target.is_in(entry["repos"]):
            keys = {
                "patterns": entry["blockregexps"].expressions(),
                "except_patterns": entry["exceptionregexps"].expressions(),
                "branches": entry["branchregexp"].expression(),
                "explanation": entry["explanation"].text().strip(),
            }
            ours: dict[str, object] = {key: value for key, value in keys.items() if value}
            if draft.put(entry, ("labels", "blocked_paths"), [*carried, ours]):
                carried.append(ours)
            draft.skip_unread(entry)


def require_matching_label(draft: Draft, plugin: Node) -> None:
    """Convert the rules, merging those for the same missing label, since the config has one entry for each."""
    by_label: dict[str, list[Node]] = {}
    for rule in draft.files.entries("require_matching_label"):
        if rule["org"].text().lower() == draft.target.org and rule["repo"].text().lower() in ("", draft.target.repo):
            if not rule["prs"].flag() and not rule["issues"].flag():
                rule.refuse("set prs or issues to true")
            rules = by_label.setdefault(name := rule["missing_label"].text(), [])
            if rules and rule["regexp"].expression() != rules[0]["regexp"].text():
                draft.skip(rule, f"a second pattern for {name}; give this rule a label of its own in labels.required")
            else:
                rules.append(rule)
    for name, rules in by_label.items():
        _required_label(draft, name, rules)


def _required_label(draft: Draft, name: str, rules: list[Node]) -> None:
    first, place = rules[0], ("labels", "required", name)
    if not draft.put(first, place, {"pattern": first["regexp"].expression()}):
        return
    pulls, issues = ([rule for rule in rules if rule[kind].flag()] for kind in ("prs", "issues"))
    draft.put(first, (*place, "on"), ["pulls"] * bool(pulls) + ["issues"] * bool(issues))
    if all(branches := [rule["branch"].text() for rule in pulls]):
        draft.put(first, (*place, "branches"), [_exactly(branch) for branch in dict.fromkeys(branches)])
    comments = [rule["missing_comment"].text().strip() for rule in rules]
    draft.put(first, (*place, "comment"), comment := next(filter(None, comments), None))
    for rule, its_own in zip(rules, comments, strict=True):
        if comment and its_own != comment:
            draft.warn(rule, f"{name} has one comment for all its rules; check that its text suits this one")
        draft.skip_unread(rule, {"grace_period": "the label is added at once, and removed when one matches"})


def _exactly(branch: str) -> str:
    return f"^{as_literal(branch)}$"
