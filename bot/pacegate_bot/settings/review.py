"""The sections of the config about review. Where Prow has the same switch, it has Prow's name and default."""

from typing import Annotated, Literal

from pydantic import Field

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import AnyCase, Expressions, Logins, Names

Count = Annotated[int, Field(ge=0, le=15)]


class OwnersConfig(Section):
    need_access: bool = True
    ignored_directories: Expressions = ()


class ApproveConfig(Section):
    require_self_approval: bool = False
    ignore_review_state: bool = False
    lgtm_acts_as_approve: bool = False
    issue_required: bool = False
    reset_on_push: bool = False


class LgtmConfig(Section):
    required: Count = 1
    who: Annotated[Literal["either", "collaborators", "owners"], AnyCase] = "either"
    review_acts_as_lgtm: bool = False


class ReviewsConfig(Section):
    block_on_requested_changes: bool = True
    block_on_unresolved_threads: bool = False


class ReviewRequestsConfig(Section):
    count: Count = 2
    max_count: Count = 0  # no cap
    exclude_approvers: bool = False
    ignore_drafts: bool = False
    ignore_authors: Logins = ()


class MilestonesConfig(Section):
    maintainers: Names = ()  # empty means everyone with write access
