"""Collects what the CLA and the sign-off need to know of a pull request's people, with as few requests as will do."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pacegate_bot.features.contributor import cla, dco
from pacegate_bot.features.contributor.identities import LOOKUP_LIMIT, contributors, needs_lookup
from pacegate_bot.github import authors
from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.client import Remote
from pacegate_bot.model.cla import Attribution
from pacegate_bot.model.facts import Account
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.settings.cla_dco import ClaConfig
from pacegate_bot.store.signers import Signers

Answer = TypeVar("Answer")


class AuthorshipLoader:
    def __init__(
        self, remote: Remote, cache: ResponseCache, signers: Signers, epoch: int, *, bypass_cache: bool
    ) -> None:
        self._remote = remote
        self._cache = cache
        self._signers = signers
        self._epoch = epoch
        self._bypass_cache = bypass_cache
        self._attributions: dict[str, Attribution] = {}

    def gather(self, context: RuleContext) -> RuleContext:
        config, agreement = context.config.cla, cla.agreement_of(context)
        if agreement or dco.lacking(context):
            context = self._with_accounts(context)
        if not (config and agreement):
            return context
        people = contributors(context)
        accounts = [each.account for each in people if each.account]
        addresses = [address for each in people for address in each.addresses]
        signers = self._signers.among(agreement.owner, agreement.url, accounts, addresses)
        context = replace(context, authorship=replace(context.authorship, signers=tuple(signers)))
        others = [each.account for each in cla.uncovered(context, people) if each.account][:LOOKUP_LIMIT]
        employees = frozenset(each.login for each in others if self._is_employee(config, each))
        return replace(context, authorship=replace(context.authorship, employees=employees))

    def _with_accounts(self, context: RuleContext) -> RuleContext:
        """The newest commit with each address is asked about."""
        shas = list(dict.fromkeys(needs_lookup(context).values()))
        for sha in shas[:LOOKUP_LIMIT]:
            self._attributions[sha] = self._ask(("attribution", sha), partial(authors.read_attribution, sha=sha))
        accounts = {address: who for each in self._attributions.values() for address, who in each.accounts.items()}
        found = replace(context.authorship, accounts=accounts, were_all_looked_up=len(shas) <= LOOKUP_LIMIT)
        return replace(context, authorship=found)

    def _is_employee(self, config: ClaConfig, account: Account) -> bool:
        login = account.login
        for name in config.organizations:
            if self._ask(("member", name, login), partial(authors.is_member, organization=name, login=login)):
                return True
        if not config.domains:
            return False
        seals = (each.signed_by for each in self._attributions.values() if each.signed_by)
        verified = [address for signer, address in seals if signer.is_same(account)]
        verified.append(self._ask(("public address", login), partial(authors.public_address, login=login)))
        return any(address.rpartition("@")[2] in config.domains for address in verified)

    def _ask(self, question: Hashable, read: Callable[[Remote], Answer]) -> Answer:
        key = self._remote.repository.id, self._epoch, question
        return self._cache.get(key, partial(read, self._remote), bypass_cache=self._bypass_cache)
