"""With `merge: {queue: github}`, a pull request is in GitHub's merge queue while it is ready."""

from itertools import count

from bot.messages import merge_groups as say
from bot.model.effects import SetQueued
from bot.model.verdicts import Verdict
from bot.rules.feature import Feature
from bot.rules.situation import Situation

_LEFT = "dequeue-"


def rule(situation: Situation, verdict: Verdict) -> Verdict:
    """An effect happens once for its key, so what GitHub or a person has removed stays out until it is ready anew."""
    merge, pull, done = situation.config.merge, situation.snapshot.pull, situation.ledger.effect_keys
    if pull is None or merge is None or merge.queue != "github" or not merge.is_for_branch(pull.base_ref):
        return Verdict()
    turn = next(each for each in count() if f"{_LEFT}{each}" not in done)
    entered, wish = f"enqueue-{turn}-", SetQueued(not verdict.needs, pull.node_id, pull.head_sha)
    if verdict.needs:
        return Verdict(effects={f"{_LEFT}{turn}": wish} if any(key.startswith(entered) for key in done) else {})
    # GitHub requires the same checks of a pull request as of its group.
    later = situation.jobs_for("before_merge")
    checks = tuple(
        say.no_run(name, pull.head_sha, say.LEFT_TO_THE_GROUP if name in later else say.NOT_CALLED_FOR)
        for name in situation.config.all_jobs
        if name not in situation.current_jobs
    )
    return Verdict(checks=checks, effects={f"{entered}{situation.ledger.head.serial}": wish})


FEATURE = Feature(last_rule=rule)
