"""The day's tokens: a share for learning, the rest for callers, and each capped key's own.

What a call may cost is reserved before it is made, so that calls at once cannot all pass.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Q
from django.utils import timezone

from memory.learning.models import Engine, TokenUse
from memory.llm.selectors import today
from orgs.access import Access, in_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Throttled
from soulkeep.lib.prepared import Prepared

ANSWER_TOKENS = 2000
# A model's server may claim any count.
MOST_COUNTED = 10**9

_USES = Prepared(TokenUse.objects.select_for_update(no_key=True))


@dataclass(frozen=True)
class Reservation:
    access: Access
    day: date
    tokens: int

    def settle(self, spent: int) -> None:
        with org_transaction(self.access.org.id):
            use = _locked_use(self.access, self.day)
            _charge(self.access, use, min(spent, MOST_COUNTED) - self.tokens)


@in_org
def reserve_tokens(
    access: Access, engine: Engine, prompt: int, *, needed: int, answer: int = ANSWER_TOKENS
) -> Reservation:
    """Set a prompt's and an answer's tokens aside, if at least `needed` are left for the caller."""
    use = _locked_use(access, today(access))
    for left, refusal in _limits(access, engine, use):
        if left < needed:
            raise Throttled(refusal, retry_after=_seconds_until_renewal(access))
    _charge(access, use, prompt + answer)
    return Reservation(access, use.day, prompt + answer)


@in_org
def count_verdicts(access: Access, verdicts: Counter[str]) -> None:
    if verdicts:
        use = _locked_use(access, today(access))
        use.verdicts = Counter(use.verdicts) + verdicts
        use.save(update_fields=["verdicts"])


def _limits(access: Access, engine: Engine, use: TokenUse) -> list[tuple[int, str]]:
    """Callers' answers have no bound and may overrun their part, but never at learning's cost."""
    callers_part = engine.daily_tokens * (100 - engine.learning_percent) // 100
    unspent = engine.daily_tokens - use.tokens
    if _is_learning(access):
        overrun = max(use.caller_tokens - callers_part, 0)
        return [(unspent + overrun, "The day's token budget is spent.")]
    limits = [
        (unspent, "The org's daily token budget has too little left."),
        (
            callers_part - use.caller_tokens,
            "What is left of the org's daily token budget is kept for learning.",
        ),
    ]
    if (key := access.key) and key.daily_tokens is not None:
        left = key.daily_tokens - use.by_allowance.get(str(key.allowance), 0)
        limits.append((left, f"This key's cap is {key.daily_tokens:,} tokens a day."))
    return limits


def _charge(access: Access, use: TokenUse, tokens: int) -> None:
    use.tokens += tokens
    if not _is_learning(access):
        use.caller_tokens += tokens
    if access.key and access.key.daily_tokens is not None:
        allowance = str(access.key.allowance)
        use.by_allowance[allowance] = use.by_allowance.get(allowance, 0) + tokens
    use.save(update_fields=["tokens", "caller_tokens", "by_allowance"])


def _is_learning(access: Access) -> bool:
    """Jobs run as the operator. Whatever a key or a login waits for is a caller's."""
    return access.is_operator


def _locked_use(access: Access, day: date) -> TokenUse:
    if found := _USES.filter(Q(day=day)):
        return found[0]
    TokenUse.objects.get_or_create(org=access.org, day=day)
    return _USES.filter(Q(day=day))[0]


def _seconds_until_renewal(access: Access) -> int:
    midnight = datetime.combine(today(access) + timedelta(1), time(), access.org.zone)
    seconds = int((midnight - timezone.now()).total_seconds()) + 1
    return min(seconds, 3600)  # An admin may raise the budget sooner.
