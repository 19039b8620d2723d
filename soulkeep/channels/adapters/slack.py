"""Slack, by the Events API or by Socket Mode."""

import html
import json
import re
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Self, cast
from urllib.parse import urlsplit
from urllib.request import Request

from pydantic import AfterValidator, model_validator
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier
from slack_sdk.web import SlackResponse
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from memory.channels.messages import Bot, Button, Content, Incoming
from memory.channels.models import Arrival, Chat
from soulkeep.channels.adapters import transport
from soulkeep.channels.adapters.base import (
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
from soulkeep.lib import outbound
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Input

Kind = Arrival.Kind

_SPOKEN = {None, "file_share", "thread_broadcast", "me_message"}
_OF_CREDENTIALS = {
    *("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"),
    *("not_allowed_token_type", "missing_scope"),
}
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_LOOK_SECONDS = 1


def _token(prefix: str) -> AfterValidator:
    def check(token: str) -> str:
        if not re.fullmatch(rf"{prefix}[!-~]+", token := token.strip()):
            raise ValueError(f"Must be the token that starts with {prefix}")
        return token

    return AfterValidator(check)


class Credentials(Input):
    bot_token: Annotated[str, _token("xoxb-")]
    app_token: Annotated[str, _token("xapp-")] | None = None
    signing_secret: Annotated[str, AfterValidator(str.strip)] | None = None

    @model_validator(mode="after")
    def _can_hear(self) -> Self:
        if not (self.app_token or self.signing_secret):
            raise ValueError("Give `app_token` for Socket Mode, or `signing_secret` for a webhook")
        return self


class _Guarded(WebClient):
    def _perform_urllib_http_request_internal(self, url: str, req: Request) -> dict[str, Any]:
        """The library has no public way to replace how it connects."""
        answer = transport.exchange("POST", url, dict(req.header_items()), cast(bytes, req.data))
        body = answer.body.decode(errors="replace")
        return {"status": answer.status, "headers": answer.headers, "body": body}


class Slack(Adapter):
    address = "https://slack.com"
    credentials_shape = Credentials
    # With `<` escaped, no text can be a mention of a person, a group or a whole channel.
    dialect = Dialect(
        partial(html.escape, quote=False),
        {"bold": ("*", "*"), "italic": ("_", "_"), "code": ("`", "`"), "block": ("```", "```")},
    )
    limits = Limits(4000, 3000, direct=Pace(1, burst=3), room=Pace(1, burst=3))
    command_mark = "!"  # Slack keeps whatever starts with a slash.
    has_directory = True

    def should_listen(self, asked: bool | None, *, is_public: bool) -> bool:
        listens = "app_token" in self.credentials if asked is None else asked
        if not self.credentials.get(needed := "app_token" if listens else "signing_secret"):
            raise Invalid.field(f"credentials.{needed}", "This field is required.")
        return listens

    def identify(self) -> Bot:
        me = self._call(lambda client: client.auth_test())
        if not (me.get("user_id") and me.get("team_id")):
            raise ServiceError("The answer was not Slack's.")
        if self.channel.listens:
            self._socket_url()
        return Bot(me["user_id"], f"@{me.get('user')} in {me.get('team')}", me["team_id"])

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        """And within five minutes."""
        try:
            verifier = SignatureVerifier(self.credentials["signing_secret"])
            return verifier.is_valid_request(body, dict(headers))
        except (TypeError, ValueError):
            return False

    def challenge_in(self, payload: Json) -> str | None:
        return str(payload.get("challenge")) if payload.get("type") == "url_verification" else None

    def listen(self, listener: Listener) -> None:
        """The library's own client would look the host up again, and reorder what comes."""
        try:
            with self._connect() as connection:
                while listener.goes_on():
                    with suppress(TimeoutError):
                        envelope = json.loads(connection.recv(_LOOK_SECONDS))
                        if envelope.get("type") == "disconnect":
                            return
                        listener.deliver(list(self.events_in(envelope.get("payload") or {})))
                        if "envelope_id" in envelope:
                            connection.send(json.dumps({"envelope_id": envelope["envelope_id"]}))
        except (OSError, ValueError, WebSocketException) as error:
            raise ServiceError(f"The socket was lost ({outbound.cause_of(error)}).") from None

    def _socket_url(self) -> str:
        token = self.credentials["app_token"]
        return str(self._call(lambda client: client.apps_connections_open(app_token=token))["url"])

    def _connect(self) -> ClientConnection:
        url = self._socket_url()
        as_http, is_secure = re.sub("^ws", "http", url), url.startswith("wss:")
        address, trust = transport.checked_address(as_http), outbound.trust() if is_secure else None
        if proxy := outbound.proxy_for(as_http):
            return connect(url, ssl=trust, proxy=proxy, close_timeout=1)
        port = urlsplit(url).port or (443 if is_secure else 80)
        pinned = socket.create_connection((address, port), transport.SECONDS)
        pinned.settimeout(None)
        return connect(url, ssl=trust, sock=pinned, close_timeout=1)

    def events_in(self, payload: Json) -> Iterator[Event]:
        match payload:
            case {"type": "event_callback", "event": dict(event)}:
                yield from self._happenings(event)
            case {
                "type": "block_actions",
                "user": {"id": str(user)},
                "container": {"channel_id": str(chat), "message_ts": str(ts)} as container,
                "actions": [{"value": str(value), "action_ts": str(at)}, *_],
            }:
                thread = str(container.get("thread_ts", ""))
                yield _event(Kind.BUTTON, at, chat, user, ts, Content(value), thread=thread)

    def _happenings(self, event: Json) -> Iterator[Incoming]:
        chat, at = str(event.get("channel")), str(event.get("event_ts") or event.get("ts"))
        match event:
            case {"bot_id": str()} | {"previous_message": {"bot_id": str()}}:
                pass
            case {
                "subtype": "message_deleted",
                "previous_message": {"user": str(user), "ts": str(ts)},
            } | {  # As one that heads a thread is deleted.
                "message": {"subtype": "tombstone"},
                "previous_message": {"user": str(user), "ts": str(ts)},
            }:
                yield _event(Kind.DELETION, at, chat, user, ts, Content())
            case {
                "subtype": "message_changed",
                "message": {"user": str(user), "ts": str(ts), "text": str(text)} as message,
                "previous_message": {"text": str(earlier)},
            } if text != earlier:  # A link's preview is a change too.
                yield _event(Kind.EDIT, at, chat, user, ts, self._content_of(message))
            # A mention may come as both, and is one event all the same.
            case {"type": "message" | "app_mention", "user": str(user), "ts": str(ts)} if event.get(
                "subtype"
            ) in _SPOKEN and user not in {self.channel.bot_id, "USLACKBOT"}:
                is_room, content = event.get("channel_type") != "im", self._content_of(event)
                where = {"is_room": is_room, "thread": str(event.get("thread_ts") or ts * is_room)}
                yield _event(Kind.MESSAGE, ts, chat, user, ts, content, **where)
            case {
                "type": "reaction_added",
                "user": str(user),
                "reaction": str(reaction),
                "item": {"channel": str(chat), "ts": str(ts)},
            } if event.get("item_user") == self.channel.bot_id and (thumb := thumb_of(reaction)):
                yield _event(Kind.REACTION, at, chat, user, ts, Content(thumb))

    def _content_of(self, message: Json) -> Content:
        written = str(message.get("text") or "")
        text = re.sub(rf"<@{re.escape(self.channel.bot_id)}(\|[^<>]*)?>:?", "", written)
        is_addressed = text != written
        text = html.unescape(re.sub(r"<([^<>|]*)(?:\|([^<>]*))?>", _in_words, text))
        files = [
            str(file["url_private"])
            for file in message.get("files") or []
            if isinstance(file, dict)
            and "url_private" in file
            and str(file.get("mimetype")).startswith(("image/", "audio/"))
        ]
        return Content(text.strip(), files, is_addressed)

    def send(self, chat: Chat, thread: str, text: str, buttons: Sequence[Button]) -> str:
        elements = [
            {"type": "button", "text": {"type": "plain_text", "text": label}, "value": value}
            for label, value in buttons
        ]
        blocks: list[Json] = [
            {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}},
            {"type": "actions", "elements": elements},
        ]
        sent = self._call(
            lambda client: client.chat_postMessage(
                channel=chat.address,
                text=text,
                blocks=blocks if buttons else None,
                thread_ts=thread or None,
                # A preview would fetch an address that recalled text chose.
                unfurl_links=False,
                unfurl_media=False,
            )
        )
        return str(sent["ts"])

    def download(self, file: str) -> bytes:
        """A file that is kept elsewhere has another's address, who must not be sent the token."""
        theirs, ours = urlsplit(file), urlsplit(self.url)
        if theirs.scheme != ours.scheme or not f".{theirs.netloc}".endswith(f".{ours.netloc}"):
            raise Refused("It is not kept in Slack.")
        return transport.download(file, self.credentials["bot_token"])

    def verified_email(self, sender: str) -> str | None:
        """Another workspace, in a shared channel, may say what it likes of its own people."""
        match self._call(lambda client: client.users_info(user=sender))["user"]:
            case {"is_stranger": True} | {"deleted": True}:
                pass
            case {"is_email_confirmed": True, "team_id": team, "profile": {"email": str(email)}}:
                return email if team == self.channel.workspace else None
        return None

    def room_name(self, address: str) -> str:
        found = self._call(lambda client: client.conversations_info(channel=address))["channel"]
        return f"#{found['name']}" if found and found.get("name") else ""

    def _call(self, call: Callable[[WebClient], SlackResponse]) -> SlackResponse:
        url = f"{self.url.removesuffix('/api')}/api/"
        try:
            return call(_Guarded(self.credentials["bot_token"], base_url=url, retry_handlers=[]))
        except SlackApiError as error:
            raise _ours(error.response) from None
        except (AttributeError, TypeError, ValueError):
            raise ServiceError("The answer was not Slack's.") from None


def _ours(response: SlackResponse) -> ServiceError:
    code = str(response.data.get("error")) if isinstance(response.data, dict) else ""
    if response.status_code == 429 or code in {"ratelimited", "rate_limited"}:
        wait = str(response.headers.get("retry-after"))
        return SlowDown(int(wait) if wait.isdecimal() else 30)
    if not re.fullmatch(r"[a-z_]{1,60}", code):
        return ServiceError("The answer was not Slack's.")
    if code in _OF_CREDENTIALS:
        return BadCredentials(f"Slack does not accept the token ({code}).")
    return (ServiceError if code in _PASSING else Refused)(f"Slack answered {code}.")


def _event(
    kind: Kind, at: str, chat: str, user: str, ts: str, content: Content, **where: Any
) -> Incoming:
    """A time stamp, in microseconds, is unique within its channel."""
    position = int(re.sub("[^0-9]", "", at)[:18] or 0)
    return Incoming(kind, f"{kind} {user} {at}", position, chat, user, ts, content, **where)


def _in_words(sequence: re.Match[str]) -> str:
    """Such as `<https://example.com|a link>`, or `<#C123|sales>`."""
    target, label = sequence.groups()
    if target.startswith("http") and label and label not in target:
        return f"{label} ({target})"
    return label or target
