"""Observing exchanges. It takes one transaction, and leaves their facts to a job."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.utils import timezone

from memory.answers.keeping import keep_answer
from memory.answers.receipts import shown_by_receipt, shown_by_search
from memory.answers.sources import NOTHING, Shown, sources_of
from memory.context.services.calls import link_exchange
from memory.facts.waiting import await_reading
from memory.inner_life.services.follow_ups import note_message
from memory.learning.language.feeling_model import marker_of
from memory.learning.language.regard import regard_in
from memory.learning.language.words import as_episode, has_content
from memory.learning.models import Reading
from memory.learning.schemas.learning import Circumstances, Exchange, Observed
from memory.learning.services.episodes import draft_episode, grow_from
from memory.learning.services.exchanges import Setting, settings_of, unheard
from memory.learning.transcripts import Stretch, Turn, stretches_of, turns_of
from memory.media.messages import NO_FILES, MessageFiles, read_files
from memory.media.reading import ReadFile
from memory.models import DEFAULT_DOMAIN, EVIDENCE, MEDIA, Memory
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.policy import policy_of
from orgs.screening import Screen
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import in_zone, limited
from souls.models import Relationship, Soul
from souls.moods import Marker
from souls.selectors.state import state_of, temper_of
from souls.services.state import lock_temper, note_exchange, note_regard

EVIDENCE_IMPORTANCE = 5


@dataclass
class _Hearing:
    """What is new of one stretch, on its way through."""

    setting: Setting
    stretch: Stretch
    local: datetime
    # Someone else's words, in a chat that is kept for this person, say nothing of them.
    is_theirs: bool
    marker: Marker | None = None
    episode: Memory | None = None

    @property
    def is_of_one_person(self) -> bool:
        """A service key that names nobody may speak for a crowd, who have no one mood or home."""
        access = self.setting.access
        return self.is_theirs and bool(access.person or access.is_operator)

    @property
    def served(self) -> Memory | None:
        """Nothing is drawn from what awaits review."""
        return self.episode if self.episode and self.episode.state == Memory.State.ACTIVE else None

    @property
    def stage(self) -> Reading.Stage:
        return Reading.Stage.NEW if self.served and self.is_of_one_person else Reading.Stage.DONE


def observe(
    access: Access, reference: str, exchange: Exchange, *, recalls_itself: bool = False
) -> Observed:
    """An agent that `recalls_itself` has no receipt, so its sources are searched for."""
    files = read_exchange_files(access, reference, exchange)
    return keep_exchange(access, reference, exchange, files, recalls_itself=recalls_itself)


def read_exchange_files(access: Access, reference: str, exchange: Exchange) -> MessageFiles:
    """The slow part, which no transaction may be open for."""
    turns = turns_of(exchange.messages)
    if not any(turn.files for turn in turns):
        return NO_FILES
    where = Screen.of(access.org).value(exchange)
    return read_files(access, reference, where, screened_turns(access, turns), may_repeat=True)


@in_org
def keep_exchange(
    access: Access,
    reference: str,
    exchange: Exchange,
    files: MessageFiles,
    *,
    recalls_itself: bool = False,
) -> Observed:
    sides = [Turn("user", exchange.user_input), Turn("assistant", exchange.agent_output)]
    turns = turns_of(exchange.messages) if exchange.messages else sides
    if recalls_itself and not exchange.receipt:
        shown = shown_by_search(access, reference, exchange, *_last_sides(turns))
    else:
        shown = shown_by_receipt(access, reference, exchange.receipt, exchange.user_id)
    observed = observe_turns(
        access,
        reference,
        exchange,
        turns,
        shown=shown,
        may_repeat=bool(exchange.messages),
        files=files,
    )
    if exchange.receipt:
        link_exchange(access, exchange.receipt, exchange.user_id, observed.memory_ids)
    return observed


@in_org
def observe_turns(
    access: Access,
    reference: str,
    where: Circumstances,
    turns: Sequence[Turn],
    *,
    shown: Shown = NOTHING,
    may_repeat: bool = False,
    files: MessageFiles = NO_FILES,
) -> Observed:
    """With `may_repeat`, turns that were sent before are dropped."""
    turns = screened_turns(access, turns)
    stretches, shown = stretches_of(turns), shown.compared_with(*_last_sides(turns))
    speakers = [stretch.user_id or where.user_id for stretch in stretches]
    placed = settings_of(access, reference, where, speakers or [where.user_id])
    names = {stretch.name for stretch in stretches if not stretch.user_id}
    if may_repeat:
        spaces = [placed[speaker].space for speaker in speakers]
        stretches = unheard(access, where.conversation, list(zip(spaces, stretches, strict=True)))
    hearings = [
        _Hearing(placed[speaker], stretch, local, _is_theirs(placed[speaker], stretch, names))
        for speaker, stretch, local in zip(
            speakers, stretches, _times(access, where, stretches), strict=True
        )
        if stretch.turns
    ]
    last = hearings[-1].setting if hearings else next(iter(placed.values()))
    # Each pass takes later locks than the one before.
    with Writing(last.access if len(placed) == 1 else access, last.soul) as writing:
        for hearing in hearings:
            _keep(writing, hearing, where, shown, files)
        tempers = _note_tempers(writing, hearings)
        for hearing in hearings:
            if hearing.served and hearing.is_theirs:
                grow_from(hearing.setting, hearing.served)
        await_reading(access, [(h.episode, h.stage) for h in hearings if h.episode])
    temper = tempers.get(last.access.person_id) or temper_of(last.access, last.soul)
    marker, episode = (hearings[-1].marker, hearings[-1].episode) if hearings else (None, None)
    return Observed.of(
        state_of(last.access, last.soul, temper),
        memory_ids=[memory.public_id for memory in writing.memories if not memory.exchange_id],
        emotion=marker and marker.label,
        significance=episode and episode.significance,
        warnings=files.warnings,
    )


def _last_sides(turns: Sequence[Turn]) -> tuple[str, str]:
    stretches = stretches_of(turns)
    return (stretches[-1].side("user"), stretches[-1].side("assistant")) if stretches else ("", "")


def screened_turns(access: Access, turns: Sequence[Turn]) -> list[Turn]:
    """Nobody can word a tool's result differently, so a secret there is redacted, not refused."""
    of_people, of_tools = Screen.of(access.org), Screen.lenient(access.org)
    screens = (of_tools if turn.role == "tool" else of_people for turn in turns)
    return [
        turn._replace(
            text=screen.value(turn.text, "messages"), name=screen.value(turn.name, "messages")
        )
        for turn, screen in zip(turns, screens, strict=True)
    ]


def _is_theirs(setting: Setting, stretch: Stretch, names: set[str]) -> bool:
    """A `name` is a label and no identity, so among several it must be the person's own."""
    if stretch.user_id or not stretch.name or len(names) == 1:
        return True
    person = setting.access.person
    return person is not None and stretch.name.casefold() in {
        person.user_id.casefold(),
        person.name.casefold(),
    }


def _times(
    access: Access, where: Circumstances, stretches: Sequence[Stretch]
) -> Iterator[datetime]:
    """One with no time follows the one before by an instant, so that later words are later."""
    zone = access.org.zone
    moment = where.occurred_at or timezone.now().astimezone(zone)
    for stretch in stretches:
        moment = in_zone(next((turn.at for turn in stretch.turns if turn.at), moment), zone)
        yield moment
        moment += timedelta(microseconds=1)


def _keep(
    writing: Writing, hearing: _Hearing, where: Circumstances, shown: Shown, files: MessageFiles
) -> None:
    stretch, local = hearing.stretch, hearing.local
    said, reply = _within_limit(stretch.side("user")), _within_limit(stretch.side("assistant"))
    voice, others = files.of(stretch)
    if voice:
        said = voice.content_with(said)
    setting = hearing.setting = hearing.setting._replace(said=said, reply=reply)
    if hearing.is_theirs and policy_of(setting.access.org).infer_emotion:
        hearing.marker = marker_of(said)
    if voice or has_content(said) or has_content(reply):
        sources = sources_of(setting.space, said, reply, shown, setting.access.org.language)
        episode = whole = _draft(hearing, where, reply)
        if sources != []:
            episode = _draft(hearing, where, "")
            episode.importance, episode.significance = whole.importance, whole.significance
        hearing.episode = voice.give_to(episode) if voice else episode
        writing.add([episode], Origin.PERSON)
        if sources:
            keep_answer(writing, episode, whole, sources)
    for file in others:
        _keep_file(writing, hearing, where, file)
    results = [
        _evidence(setting, where, turn, local) for turn in stretch.turns if turn.role == "tool"
    ]
    writing.add(results, Origin.PERSON)


def _keep_file(writing: Writing, hearing: _Hearing, where: Circumstances, file: ReadFile) -> None:
    """What a picture says is not what its sender said, so no fact about them is drawn from it."""
    memory = hearing.setting.memory(
        content=file.content_with(),
        layer=MEDIA,
        domain=where.domain or DEFAULT_DOMAIN,
        importance=EVIDENCE_IMPORTANCE,
        speaker=hearing.stretch.name,
        conversation=where.conversation or "",
        occurred_at=hearing.local.astimezone(UTC),
        metadata=where.metadata,
    )
    if hearing.episode:
        writing.derive(file.give_to(memory), supporting=[hearing.episode])
    else:
        writing.add([file.give_to(memory)], Origin.PERSON)


def _draft(hearing: _Hearing, where: Circumstances, reply: str) -> Memory:
    setting, name = hearing.setting._replace(reply=reply), hearing.stretch.name
    episode = draft_episode(setting, where, hearing.marker, hearing.local)
    episode.speaker = name
    if not hearing.is_theirs:
        episode.content = as_episode(setting.said, reply, speaker=name)
    return episode


def _within_limit(side: str) -> str:
    try:
        return str(limited("text_bytes", "bytes", lambda text: len(text.encode()))(side))
    except ValueError as error:
        raise Invalid.field("messages", f"One side of an exchange is too long. {error}.") from None


def _evidence(setting: Setting, where: Circumstances, result: Turn, local: datetime) -> Memory:
    return setting.memory(
        content=result.text,
        layer=EVIDENCE,
        domain=where.domain or DEFAULT_DOMAIN,
        importance=EVIDENCE_IMPORTANCE,
        speaker=f"tool:{result.name}",
        conversation=where.conversation or "",
        occurred_at=in_zone(result.at or local, setting.access.org.zone).astimezone(UTC),
        metadata=where.metadata,
    )


def _note_tempers(
    writing: Writing, hearings: Sequence[_Hearing]
) -> dict[UUID | None, Soul | Relationship]:
    tempers: dict[UUID | None, Soul | Relationship] = {}
    moving = [h for h in hearings if h.is_of_one_person and h.stretch.turns[0].role == "user"]
    for hearing in sorted(moving, key=lambda each: str(each.setting.access.person_id)):
        access, moment = hearing.setting.access, min(hearing.local.astimezone(UTC), timezone.now())
        if access.person_id not in tempers:
            tempers[access.person_id] = lock_temper(access, writing.soul)
        writing.signed |= _note_temper(
            hearing.setting, tempers[access.person_id], hearing.marker, moment
        )
    if tempers and not writing.memories:
        writing.action = "bond.strengthen"
    return tempers


def _note_temper(
    setting: Setting, temper: Soul | Relationship, marker: Marker | None, moment: datetime
) -> dict[str, object]:
    signed = note_exchange(setting.soul, temper, marker, moment)
    if marker and isinstance(temper, Relationship) and (regard := regard_in(setting.said, marker)):
        note_regard(temper, *regard, moment)
    if setting.space.owner_id and Soul.Feature.FOLLOW_UPS in setting.soul.features:
        note_message(setting.access, setting.soul, setting.space)
    return signed
