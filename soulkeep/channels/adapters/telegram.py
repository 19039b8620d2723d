"""Telegram's Bot API, by webhook or by long polling."""

import asyncio
import hmac
import html
import json
import re
import secrets
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, TypeVar

import telegram
from pydantic import AfterValidator, Field
from telegram import error as errors
from telegram.request import BaseRequest, RequestData

from memory.channels.messages import Bot, Button, Content, Incoming, Moved
from memory.channels.models import Arrival, Chat
from soulkeep.channels.adapters import transport
from soulkeep.channels.adapters.base import (
    WAIT_SECONDS,
    Adapter,
    BadCredentials,
    Event,
    Json,
    Limits,
    Listener,
    Pace,
    Refused,
    ServiceError,
    SlowDown,
    thumb_of,
)
from soulkeep.channels.markup import Dialect
from soulkeep.lib.schemas import Input

Kind = Arrival.Kind
Result = TypeVar("Result")

UPDATES = ["message", "edited_message", "message_reaction", "callback_query"]
# Between polls that came back empty at once, as they do through some proxies.
REST_SECONDS = 0.3

# Updates are taken as JSON, since one that the library could not read would stop all later ones.
warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'")


def _bot_token(token: str) -> str:
    if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", token := token.strip()):
        raise ValueError("Must be the token that @BotFather gave, such as 123456:ABC-DEF")
    return token


class Credentials(Input):
    token: Annotated[str, AfterValidator(_bot_token)]
    secret_token: str = Field(default_factory=secrets.token_hex, pattern=r"^[A-Za-z0-9_-]{16,256}$")


class _Guarded(BaseRequest):
    """It blocks, as each call has an event loop to itself."""

    read_timeout = transport.SECONDS

    async def initialize(self) -> None:
        """It keeps no connection."""

    async def shutdown(self) -> None:
        """Likewise."""

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        body = json.dumps(request_data.parameters if request_data else {}).encode()
        answer = transport.exchange(method, url, {"Content-Type": "application/json"}, body)
        return answer.status, answer.body


class Telegram(Adapter):
    address = "https://api.telegram.org"
    credentials_shape = Credentials
    dialect = Dialect(
        partial(html.escape, quote=False),
        {
            "bold": ("<b>", "</b>"),
            "italic": ("<i>", "</i>"),
            "code": ("<code>", "</code>"),
            "block": ("<pre>", "</pre>"),
        },
    )
    limits = Limits(4096, 4096, direct=Pace(1, burst=5), room=Pace(4, burst=5))

    def should_listen(self, asked: bool | None, *, is_public: bool) -> bool:
        return not is_public if asked is None else asked

    def identify(self) -> Bot:
        me = self._call(lambda bot: bot.get_me())
        return Bot(str(me.id), f"@{me.username}")

    def subscribe(self, webhook_url: str | None) -> None:
        if webhook_url is None:
            self._call(lambda bot: bot.delete_webhook())
            return
        secret = self.credentials["secret_token"]
        self._call(
            lambda bot: bot.set_webhook(webhook_url, allowed_updates=UPDATES, secret_token=secret)
        )

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        given = headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        return hmac.compare_digest(given.encode(), self.credentials["secret_token"].encode())

    def listen(self, listener: Listener) -> None:
        """Asking from an offset is what acknowledges the updates before it."""
        asked: Json = {"timeout": WAIT_SECONDS, "allowed_updates": UPDATES}
        while listener.goes_on():
            started = time.monotonic()
            updates = self._call(lambda bot: bot.do_api_request("getUpdates", asked))
            listener.deliver([event for update in updates for event in self.events_in(update)])
            if updates:
                asked["offset"] = updates[-1]["update_id"] + 1
            else:
                asked.pop("offset", None)  # After a quiet week, the numbering starts afresh.
                time.sleep(max(0, REST_SECONDS - (time.monotonic() - started)))

    def events_in(self, payload: Json) -> Iterator[Event]:
        match payload:
            case {"message": {"chat": {"id": int(old)}, "migrate_to_chat_id": int(new)}} | {
                "message": {"chat": {"id": int(new)}, "migrate_from_chat_id": int(old)}
            }:
                yield Moved(str(old), str(new))
            case {"message": dict(message)}:
                content = self._content_of(message)
                if content.text or content.files:
                    yield from _event(Kind.MESSAGE, payload, message, message.get("from"), content)
            case {"edited_message": dict(message)}:
                if (content := self._content_of(message)).text:
                    yield from _event(Kind.EDIT, payload, message, message.get("from"), content)
            case {"message_reaction": {"new_reaction": [*_, {"emoji": str(emoji)}]} as about}:
                if thumb := thumb_of(emoji):
                    user = about.get("user")
                    yield from _event(Kind.REACTION, payload, about, user, Content(thumb))
            case {"callback_query": {"data": str(data), "message": dict(message)} as press}:
                content = Content(data, press_id=str(press.get("id")))
                yield from _event(Kind.BUTTON, payload, message, press.get("from"), content)

    def _content_of(self, message: Json) -> Content:
        written = str(message.get("text") or message.get("caption") or "")
        text = re.sub(rf"{re.escape(self.channel.bot_name)}\b", "", written, flags=re.IGNORECASE)
        is_addressed = text != written or bool(re.match(r"/\w+(\s|$)", text))
        quoted_id = ""
        match message:
            case {"reply_to_message": {"forum_topic_created": _}}:
                pass  # Every message in a topic replies to its start.
            case {"reply_to_message": {"message_id": int(quoted), "from": {"id": int(author)}}}:
                quoted_id = str(quoted)
                is_addressed |= str(author) == self.channel.bot_id
        return Content(text.strip(), _files_in(message), is_addressed, quoted_id)

    def send(self, chat: Chat, thread: str, text: str, buttons: Sequence[Button]) -> str:
        row = [telegram.InlineKeyboardButton(label, callback_data=data) for label, data in buttons]
        sent = self._call(
            lambda bot: bot.send_message(
                int(chat.address),
                text,
                parse_mode="HTML",
                message_thread_id=int(thread) if thread else None,
                # A preview would fetch an address that recalled text chose.
                link_preview_options=telegram.LinkPreviewOptions(is_disabled=True),
                reply_markup=telegram.InlineKeyboardMarkup([row]) if row else None,
            )
        )
        return str(sent.message_id)

    def acknowledge(self, press_id: str) -> None:
        self._call(lambda bot: bot.answer_callback_query(press_id))

    def download(self, file: str) -> bytes:
        found = self._call(lambda bot: bot.get_file(file))
        return transport.download(found.file_path or "")

    def _call(self, call: Callable[[telegram.Bot], Awaitable[Result]]) -> Result:
        urls = f"{self.url}/bot", f"{self.url}/file/bot"
        bot = telegram.Bot(self.credentials["token"], *urls, _Guarded(), _Guarded())

        async def run() -> Result:
            return await call(bot)

        try:
            return asyncio.run(run())
        except errors.TelegramError as error:
            raise _ours(error) from None
        except (AttributeError, KeyError, TypeError):
            raise ServiceError("The answer was not Telegram's.") from None


def _ours(error: errors.TelegramError) -> ServiceError:
    match error:
        case errors.TelegramError(__cause__=ServiceError() as cause):
            return cause
        case errors.RetryAfter(retry_after=wait):
            return SlowDown(wait if isinstance(wait, int | float) else wait.total_seconds())
        case errors.InvalidToken():
            return BadCredentials("Telegram does not accept the token.")
        case errors.Conflict():
            return ServiceError("Something else is taking this bot's updates.")
        case errors.BadRequest() if "webhook" in error.message.lower():
            return Refused("Telegram cannot use this server's address as a webhook.")
        case errors.BadRequest() | errors.Forbidden() | errors.ChatMigrated():
            return Refused(f"Telegram refused it ({type(error).__name__}).")
    return ServiceError("The answer was not Telegram's.")


def _event(
    kind: Kind, update: Json, about: Json, user: object, content: Content
) -> Iterator[Incoming]:
    """Not from a bot, which is also how one who writes as the group itself appears."""
    match update, about, user:
        case _, _, {"is_bot": True} | {"id": 777000}:  # That one relays a linked channel's posts.
            pass
        case (
            {"update_id": int(number)},
            {"message_id": int(message_id), "chat": {"id": int(chat_id), "type": str(place)}},
            {"id": int(user_id)},
        ):
            yield Incoming(
                kind,
                event_id=f"message {message_id}" if kind == Kind.MESSAGE else str(number),
                position=number,
                chat=str(chat_id),
                sender=str(user_id),
                message_id=str(message_id),
                content=content,
                is_room=place != "private",
                room_name=str(about["chat"].get("title", "")),
                thread=str(about.get("message_thread_id", "")) * ("is_topic_message" in about),
            )


def _files_in(message: Json) -> list[str]:
    match message:
        case (
            {"photo": [*_, {"file_id": str(file)}]}  # The largest is last.
            | {"voice": {"file_id": str(file)}}
            | {"audio": {"file_id": str(file)}}
        ):
            return [file]
        case {"document": {"file_id": str(file), "mime_type": str(kind)}}:
            return [file] * kind.startswith(("image/", "audio/"))
    return []
