"""WhatsApp's Cloud API, which has only webhooks."""

import hmac
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Annotated

import httpx
from pydantic import AfterValidator, StringConstraints
from pywa import errors
from pywa.api import GraphAPI
from pywa.utils import webhook_updates_validator

from memory.channels.messages import Bot, Button, Content, Incoming
from memory.channels.models import Arrival, Chat
from soulkeep.channels.adapters import transport
from soulkeep.channels.adapters.base import (
    Adapter,
    BadCredentials,
    Event,
    Json,
    Limits,
    Pace,
    Refused,
    ServiceError,
    SlowDown,
    thumb_of,
)
from soulkeep.channels.markup import Dialect
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Input

Kind = Arrival.Kind

API_VERSION = 24.0
# Its errors say no time to wait for.
_REST_SECONDS = 15


def _digits(text: str) -> str:
    if not re.fullmatch("[0-9]+", text):
        raise ValueError("Must be the number's id, in digits, and not the number itself")
    return text


def _one_word(text: str) -> str:
    if not re.fullmatch("[!-~]+", text):
        raise ValueError("Must be one word, in ASCII")
    return text


Secret = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_one_word)]


class Credentials(Input):
    token: Secret
    phone_number_id: Annotated[Secret, AfterValidator(_digits)]
    app_secret: Secret
    verify_token: Secret


class _Guarded(httpx.BaseTransport):
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        answer = transport.exchange(
            request.method, str(request.url), request.headers, request.read()
        )
        return httpx.Response(answer.status, content=answer.body)


class WhatsApp(Adapter):
    address = "https://graph.facebook.com"
    credentials_shape = Credentials
    dialect = Dialect(
        str, {"bold": ("*", "*"), "italic": ("_", "_"), "code": ("`", "`"), "block": ("```", "```")}
    )
    limits = Limits(
        4096, 1024, direct=Pace(6, burst=45), room=Pace(6, burst=45), window=timedelta(hours=24)
    )

    def should_listen(self, asked: bool | None, *, is_public: bool) -> bool:
        if asked:
            raise Invalid.field("listen", "WhatsApp has only webhooks.")
        return False

    def identify(self) -> Bot:
        number = self.credentials["phone_number_id"]
        match self._call(lambda api: api.get_business_phone_number(number)):
            case {"display_phone_number": str(shown)}:
                return Bot(number, shown)
        raise ServiceError("The answer was not WhatsApp's.")

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        given = headers.get("X-Hub-Signature-256", "")
        return given.isascii() and webhook_updates_validator(
            self.credentials["app_secret"], body, given
        )

    def challenge_in_query(self, query: Mapping[str, str]) -> str | None:
        given, ours = query.get("hub.verify_token", ""), self.credentials["verify_token"]
        is_ours = hmac.compare_digest(given.encode(errors="replace"), ours.encode())
        return query.get("hub.challenge") if is_ours else None

    def events_in(self, payload: Json) -> Iterator[Event]:
        """One app's webhook is sent the messages of all its numbers."""
        for entry in _objects(payload.get("entry")):
            for change in _objects(entry.get("changes")):
                match change.get("value"):
                    case {"metadata": {"phone_number_id": self.channel.bot_id}, "messages": sent}:
                        for message in _objects(sent):
                            yield from self._event(message)

    def _event(self, message: Json) -> Iterator[Incoming]:
        # That id outlasts a change of number, and is all that is given of someone with a username.
        sender, own_id = message.get("from_user_id") or message.get("from"), message.get("id")
        match message:
            case {"reaction": {"message_id": str(about), "emoji": str(emoji)}}:
                kind, content = Kind.REACTION, Content(thumb_of(emoji) or "")
            case {"interactive": {"button_reply": {"id": str(value)}}}:
                kind, about, content = Kind.BUTTON, str(own_id), Content(value)
            case {"revoke": {"original_message_id": str(about)}}:
                kind, content = Kind.DELETION, Content()
            case {"edit": {"original_message_id": str(about), "message": dict(edited)}}:
                kind, content = Kind.EDIT, self._content_of(edited)
            case _:
                kind, about, content = Kind.MESSAGE, str(own_id), self._content_of(message)
        if sender and own_id and (content.text or content.files or kind == Kind.DELETION):
            position = int(re.sub("[^0-9]", "", str(message.get("timestamp")))[:18] or 0)
            chat = str(message.get("group_id") or sender)
            named = (str(own_id), position, chat, str(sender), about)
            yield Incoming(kind, *named, content, is_room=bool(message.get("group_id")))

    def _content_of(self, message: Json) -> Content:
        written, files, quoted_id = "", [], ""
        match message:
            case {"text": {"body": str(written)}}:
                pass
            case {"image": {"id": str(file)} as media} | {"audio": {"id": str(file)} as media}:
                written, files = str(media.get("caption", "")), [file]
        number = re.sub("[^0-9]", "", self.channel.bot_name)
        text = re.sub(rf"@\+?{number}\b", "", written)
        is_addressed = text != written or text.startswith("/")
        match message:
            case {"context": {"id": str(quoted_id)} as context}:
                is_addressed |= context.get("from") == number
        return Content(text.strip(), files, is_addressed, quoted_id)

    def send(self, chat: Chat, thread: str, text: str, buttons: Sequence[Button]) -> str:
        kind, message = "text", Json(body=text, preview_url=False)
        if buttons and not chat.is_room:  # A group takes none, and so people type their answer.
            row = [{"type": "reply", "reply": {"id": v, "title": label}} for label, v in buttons]
            kind = "interactive"
            message = {"type": "button", "body": {"text": text}, "action": {"buttons": row}}
        is_user_id = not (chat.is_room or chat.address.isdecimal())
        match self._call(
            lambda api: api.send_message(
                sender=self.channel.bot_id,
                to=None if is_user_id else chat.address,
                recipient=chat.address if is_user_id else None,
                recipient_type="group" if chat.is_room else "individual",
                typ=kind,
                msg=message,
            )
        ):
            case {"messages": [{"id": str(sent)}]}:
                return sent
        raise Refused("The answer was not WhatsApp's.")

    def download(self, file: str) -> bytes:
        found = self._call(lambda api: api.get_media_url(file))
        return transport.download(str(found.get("url")), self.credentials["token"])

    def _call(self, call: Callable[[GraphAPI], Json]) -> Json:
        with httpx.Client(transport=_Guarded(), trust_env=False) as session:
            api = GraphAPI(self.credentials["token"], session, API_VERSION)
            session.base_url = httpx.URL(f"{self.url}/v{API_VERSION}")
            try:
                return call(api)
            except errors.WhatsAppError as error:
                raise _ours(error) from None
            except (AttributeError, KeyError, TypeError, ValueError):
                raise ServiceError("The answer was not WhatsApp's.") from None


def _ours(error: errors.WhatsAppError) -> ServiceError:
    code = error.code if isinstance(error.code, int) else "unknown"
    match error:
        case errors.ThrottlingError() | errors.GroupRateLimitHit():
            return SlowDown(_REST_SECONDS)
        case errors.AuthorizationError():
            return BadCredentials(f"WhatsApp does not accept the token (error {code}).")
        case errors.ServiceUnavailable() | errors.UnknownError():
            return ServiceError(f"WhatsApp failed (error {code}).")
    return Refused(f"WhatsApp refused it (error {code}).")


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
