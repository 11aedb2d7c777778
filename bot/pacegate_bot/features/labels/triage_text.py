"""Texts about /lifecycle, /help and /good-first-issue."""

PULLS_DO_NOT_FREEZE = "only an issue can be frozen. `/hold` keeps a pull request from merging."
ONLY_ON_ISSUES = "this invites contributors to an issue. For the list of commands, comment `@pacegate help`."


def invitation(is_for_newcomers: bool) -> str:
    who, undo = ("a first contribution", "good-first-issue") if is_for_newcomers else ("help from anyone", "help")
    return (
        f"This issue is open for {who}. To take it, comment `/assign`.\n\n"
        "Please make sure that it says what is wanted, where to start and whom to ask. "
        f"`/remove-{undo}` withdraws the invitation."
    )
