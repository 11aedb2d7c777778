"""Looks up who wrote a pull request's commits, for the CLA and the DCO, in as few requests as possible."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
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


@dataclass
class AuthorshipLoader:
    remote: Remote
    cache: ResponseCache
    signers: Signers
    epoch: int
    bypass_cache: bool
    _attributions: dict[str, Attribution] = field(default_factory=dict)

    def gather(self, context: RuleContext) -> RuleContext:
        config, agreement = context.config.cla, cla.agreement_of(context)
        if agreement or dco.unsigned_commits(context):
            context = self._with_accounts(context)
        if not (config and agreement):
            return context
        people = contributors(context)
        accounts = [each.account for each in people if each.account]
        addresses = [address for each in people for address in each.addresses]
        signers = self.signers.among(agreement.owner, agreement.url, accounts, addresses)
        context = replace(context, authorship=replace(context.authorship, signers=tuple(signers)))
        others = [each.account for each in cla.uncovered(context, people) if each.account][:LOOKUP_LIMIT]
        employees = frozenset(each.login for each in others if self._is_employee(config, each))
        return replace(context, authorship=replace(context.authorship, employees=employees))

    def _with_accounts(self, context: RuleContext) -> RuleContext:
        """Map commit addresses to GitHub accounts, by asking about the newest commit with each address."""
        shas = list(dict.fromkeys(needs_lookup(context).values()))
        for sha in shas[:LOOKUP_LIMIT]:
            self._attributions[sha] = self._cached(("attribution", sha), partial(authors.read_attribution, sha=sha))
        accounts = {address: who for each in self._attributions.values() for address, who in each.accounts.items()}
        found = replace(context.authorship, accounts=accounts, were_all_looked_up=len(shas) <= LOOKUP_LIMIT)
        return replace(context, authorship=found)

    def _is_employee(self, config: ClaConfig, account: Account) -> bool:
        login = account.login
        for name in config.organizations:
            if self._cached(("member", name, login), partial(authors.is_member, organization=name, login=login)):
                return True
        if not config.domains:
            return False
        signatures = (each.signed_by for each in self._attributions.values() if each.signed_by)
        verified = [address for signer, address in signatures if signer.is_same(account)]
        verified.append(self._cached(("public address", login), partial(authors.public_address, login=login)))
        return any(address.rpartition("@")[2] in config.domains for address in verified)

    def _cached(self, query: Hashable, read: Callable[[Remote], Answer]) -> Answer:
        key = self.remote.repository.id, self.epoch, query
        return self.cache.get(key, partial(read, self.remote), bypass_cache=self.bypass_cache)
