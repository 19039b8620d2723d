"""An org's language model: choosing it, and asking it within the day's budget."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from threading import BoundedSemaphore
from typing import TypeVar
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.db.models import F, Q
from django.utils import timezone
from django.utils.module_loading import import_string

from memory.learning.models import Engine, FurtherModel
from memory.llm import providers
from memory.llm.budget import ANSWER_TOKENS, reserve_tokens
from memory.llm.endpoints import OWN_URLS, Endpoint
from memory.llm.files import ShownFile, can_take
from memory.llm.schemas import EngineInUse, NewEngine
from memory.llm.selectors import describe_engine
from orgs.access import Access, in_org
from orgs.screening import Screen
from orgs.services.jobs import Hopeless, Postponed, Setback
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib import outbound
from soulkeep.lib.crypto import master_key, seal, unseal
from soulkeep.lib.errors import Invalid, Throttled
from soulkeep.lib.prepared import Prepared

KEYS = "model keys"
BYTES_IN_A_TOKEN = 3

Result = TypeVar("Result")

# Slow models may hold only this many of a worker's threads, so other jobs keep moving.
_THREADS = BoundedSemaphore(2)
_ENGINES = Prepared(Engine.objects.all())


def set_engine(access: Access, new: NewEngine) -> EngineInUse:
    access.require_admin("manage the language model")
    new, url = Screen.of(access.org).value(new), ""
    if new.provider != Engine.Provider.HOOK:
        url = (new.url or OWN_URLS[new.provider]).strip().rstrip("/")
        if new.url:
            outbound.checked_address(url)
    elif not settings.THINK_HOOK:
        raise Invalid.field(
            "provider", "The operator has named no function in SOULKEEP_THINK_HOOK."
        )
    with org_transaction(access.org.id):
        lock_org(access)
        engine = Engine.objects.first() or Engine(org=access.org)
        point_at(engine, new.provider, url, new.api_key)
        engine.model = new.model or ""
        engine.daily_tokens, engine.last_error, engine.last_error_at = new.daily_tokens, "", None
        engine.work_model, engine.learning_percent = new.work_model or "", new.learning_percent
        engine.reads_files = new.reads_files
        engine.save()
        chosen = {
            "provider": new.provider,
            "host": urlsplit(url).hostname,
            "daily_tokens": new.daily_tokens,
            "learning_percent": new.learning_percent,
        }
        journal(access, "engine.set", chosen)
        return describe_engine(access)


def point_at(model: Engine | FurtherModel, provider: str, url: str, key: str | None) -> None:
    # Or an admin could have the stored key sent to an address of their own.
    if (model.provider, model.url) != (provider, url):
        model.sealed_key = None
    if key:
        model.sealed_key = seal(key.encode(), master_key(KEYS))
    model.provider, model.url = provider, url


@in_org
def remove_engine(access: Access) -> None:
    access.require_admin("manage the language model")
    if Engine.objects.all().delete()[0]:
        journal(access, "engine.removed", {})


def think(
    access: Access,
    prompt: str,
    judge: Callable[[str], Result],
    *,
    answer_tokens: int = ANSWER_TOKENS,
    file: ShownFile | None = None,
) -> Result | None:
    """What `judge` makes of the model's answer; or None, if the org has no model any more."""
    if connection.in_atomic_block:
        raise RuntimeError("A model must not be asked inside a transaction.")
    engine = engine_of(access)
    if engine is None:
        return None
    if not _THREADS.acquire(blocking=False):
        raise Postponed("Waiting for its turn at the model.", timedelta(seconds=1))
    most = settings.MODEL_ANSWER_TOKENS or answer_tokens
    try:
        result = _judged(_ask_within_budget(access, engine, prompt, most, file), judge, most)
    except Setback as setback:
        if file and isinstance(setback, providers.Refused):  # It may work well, and take only text.
            raise Setback("The org's language model did not take the file.") from None
        _note(access, last_error=str(setback), last_error_at=timezone.now())
        raise
    finally:
        _THREADS.release()
    _note(access, last_success_at=timezone.now())
    return result


def think_if_able(access: Access, prompt: str, judge: Callable[[str], Result]) -> Result | None:
    """For work that rules can do too, and that is better done by them than put off."""
    try:
        return think(access, prompt, judge)
    except (Postponed, Setback):
        return None


def _judged(answer: providers.Answer, judge: Callable[[str], Result], most: int) -> Result:
    if answer.is_declined:
        raise Hopeless("The model declined to answer, or its provider's filter stopped it.")
    advice = "Raise SOULKEEP_MODEL_ANSWER_TOKENS."
    if answer.is_cut and not answer.text.strip():
        raise Hopeless(f"The model spent all of its {most:,} tokens on reasoning. {advice}")
    try:
        return judge(answer.text)
    except Setback:
        if answer.is_cut:
            raise Setback(f"The model's answer was cut off at {most:,} tokens. {advice}") from None
        raise


def _ask_within_budget(
    access: Access, engine: Engine, prompt: str, answer: int, file: ShownFile | None
) -> providers.Answer:
    spent = _estimate(prompt) + (file.tokens if file else 0)
    try:
        reservation = reserve_tokens(access, engine, spent, needed=spent + answer, answer=answer)
    except Throttled as refusal:
        raise Postponed(refusal.detail, timedelta(seconds=refusal.retry_after)) from None
    try:
        given = _ask_any(access, engine, prompt, answer, file)
        spent = given.tokens if given.tokens > 0 else spent + _estimate(given.text)
        return given
    except providers.Refused:
        spent = 0
        raise
    except Postponed as wait:
        spent = 0
        _note(access, last_error=str(wait), last_error_at=timezone.now())
        raise
    finally:
        reservation.settle(spent)


def _ask_any(
    access: Access, engine: Engine, prompt: str, answer: int, file: ShownFile | None
) -> providers.Answer:
    """If the fallbacks fail too, the main model's failure decides when to try again."""
    try:
        return _ask(engine, prompt, answer, file)
    except (Postponed, Setback) as failure:
        for model in further_models(access):
            with suppress(Postponed, Setback):
                if model.is_fallback and (not file or can_take(model.provider, file.type)):
                    given = _ask(model, prompt, answer, file)
                    note_fallback(access, str(failure), model.name)
                    return given
        raise


def _ask(
    engine: Engine | FurtherModel, prompt: str, answer: int, file: ShownFile | None
) -> providers.Answer:
    if engine.provider == Engine.Provider.HOOK:
        try:
            answer = import_string(settings.THINK_HOOK or "")(prompt)
        except Exception as error:  # noqa: BLE001 - its message may quote the prompt.
            raise Setback(f"SOULKEEP_THINK_HOOK failed ({type(error).__name__}).") from None
        if not isinstance(answer, str):
            raise Setback("SOULKEEP_THINK_HOOK returned something other than text.")
        return providers.Answer(answer, 0)
    return providers.ask(
        endpoint_of(engine), prompt, max_tokens=answer, seconds=settings.MODEL_SECONDS, file=file
    )


def endpoint_of(engine: Engine | FurtherModel) -> Endpoint:
    key = unseal(bytes(engine.sealed_key), master_key(KEYS)).decode() if engine.sealed_key else ""
    return Endpoint(engine.provider, engine.model, engine.url, key)


@in_org
def engine_of(access: Access) -> Engine | None:
    return _ENGINES.first(Q())


@in_org
def further_models(access: Access) -> list[FurtherModel]:
    return list(FurtherModel.objects.all())


def note_fallback(access: Access, failure: str, name: str) -> None:
    told = f"{failure} The fallback {name} was asked instead."
    _note(access, last_error=told, last_error_at=timezone.now())


def _estimate(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_IN_A_TOKEN)


@in_org
def note_good_answer(access: Access) -> None:
    """Only to the minute, so that an org's calls do not queue on one row."""
    now = timezone.now()
    is_news = Q(last_success_at=None) | Q(last_success_at__lt=F("last_error_at"))
    is_old = Q(last_success_at__lt=now - timedelta(minutes=1))
    Engine.objects.filter(is_news | is_old).update(last_success_at=now)


@in_org
def _note(access: Access, /, **outcome: object) -> None:
    Engine.objects.update(**outcome)
