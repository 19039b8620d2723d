"""Slack, Telegram and WhatsApp on loopback, with the limits and errors that they publish.

Each has the same verbs for what people do, and `sent`, which is what people are shown.
"""

import hmac
import html
import json
import re
import time
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Condition, Thread
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.etree import ElementTree

from django.test import Client
from websockets.sync.server import serve

HOST = "chat.example"


class Sent(NamedTuple):
    id: str
    chat: str
    markup: str
    text: str
    buttons: dict
    thread: str | None = None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        is_json = body and "json" in self.headers["Content-Type"]
        asked = json.loads(body) if is_json else dict(parse_qsl(body.decode() or url.query))
        token = (self.headers["Authorization"] or "").removeprefix("Bearer ")
        status, answer, *headers = self.server.service.answer(url.path, asked, token)
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for header in [("Content-Length", len(content)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *arguments):
        pass


class Service:
    # Of messages to one chat: seconds between them, and how many may come at once.
    pace = (1, 5)
    mark = "/"

    def __init__(self):
        self.sent, self.files, self.numbers, self.webhook = [], {}, count(1), None
        # What the next messages are answered with, in place of being sent.
        self.failures, self.rate_limited = [], 0
        self._paced_until = defaultdict(float)

    @classmethod
    @contextmanager
    def running(cls):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            service = server.service = cls()
            service.url = f"http://{HOST}:{server.server_port}"
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            yield service
            server.shutdown()

    def is_too_fast(self, chat):
        (gap, burst), now = self.pace, time.time()
        if self._paced_until[chat] - gap * burst > now:
            self.rate_limited += 1
            return True
        self._paced_until[chat] = max(self._paced_until[chat], now) + gap
        return False

    def post(self, body, headers=None, content_type="application/json"):
        """To the webhook, signed unless it is given other headers."""
        self.latest = body, None, content_type
        headers = self.signature(body) if headers is None else headers
        path = urlsplit(self.webhook).path
        return Client(HTTP_HOST="localhost").post(path, body, content_type, headers=headers)

    def deliver(self, payload):
        response = self.post(json.dumps(payload).encode())
        assert response.status_code == 200, response.content

    def deliver_again(self):
        assert self.post(*self.latest).status_code == 200

    def keep(self, file):
        self.files[name := f"file{next(self.numbers)}"] = file
        return name


class Telegram(Service):
    kind, credentials = "telegram", {"token": "42:t0ken"}
    slow_down = 429, {"ok": False, "error_code": 429, "parameters": {"retry_after": 30}}
    blocked = 403, {"ok": False, "description": "Forbidden: bot was blocked by the user"}

    def __init__(self):
        super().__init__()
        self.token, self.secret, self.answered = self.credentials["token"], None, []
        self.updates, self.polls, self.conflicts, self.changed = [], 0, 0, Condition()

    def answer(self, path, asked, token):
        if path.startswith(f"/file/bot{self.token}/"):
            return 200, self.files[path.rpartition("/")[2]]
        if not path.startswith(f"/bot{self.token}/"):
            return self._error(401, "Unauthorized")
        result = getattr(self, f"_{path.rpartition('/')[2].lower()}")(**asked)
        return result if isinstance(result, tuple) else (200, {"ok": True, "result": result})

    def _error(self, status, description):
        return status, {"ok": False, "error_code": status, "description": description}

    def _getme(self):
        return {"id": 42, "is_bot": True, "first_name": "Aria", "username": "aria_bot"}

    def _setwebhook(self, url, secret_token, allowed_updates):
        if not url.startswith("https:"):
            return self._error(400, "Bad Request: bad webhook: An HTTPS URL must be provided")
        assert "message_reaction" in allowed_updates  # They are not sent by default.
        self.webhook, self.secret = url, secret_token
        return True

    def _deletewebhook(self):
        self.webhook = None
        return True

    def _getupdates(self, timeout, allowed_updates, offset=0):
        with self.changed:
            if self.webhook or self.polls:
                self.conflicts += 1
                return self._error(409, "Conflict: terminated by other getUpdates request")
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
            self.polls += 1
            self.changed.wait_for(lambda: self.updates, min(timeout, 0.2))
            self.polls -= 1
            return self.updates[:100]

    def _sendmessage(self, chat_id, text, parse_mode, reply_markup=None, **options):
        if self.failures:
            return self.failures.pop(0)
        if self.is_too_fast(chat_id):
            return self.slow_down
        try:
            tree = ElementTree.fromstring(f"<m>{text}</m>")
        except ElementTree.ParseError:
            return self._error(400, "Bad Request: can't parse entities")
        shown = "".join(tree.itertext())
        keys = reply_markup["inline_keyboard"][0] if reply_markup else []
        buttons = {key["text"]: key["callback_data"] for key in keys}
        if not 0 < len(shown.encode("utf-16-le")) <= 2 * 4096:
            return self._error(400, "Bad Request: message is too long")
        if any(len(data.encode()) > 64 for data in buttons.values()):
            return self._error(400, "Bad Request: BUTTON_DATA_INVALID")
        number = next(self.numbers)
        self.sent.append(Sent(str(number), str(chat_id), text, shown, buttons))
        return {"message_id": number, "date": 1, "chat": {"id": chat_id, "type": "private"}}

    def _answercallbackquery(self, callback_query_id):
        self.answered.append(callback_query_id)
        return True

    def _getfile(self, file_id):
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"photos/{file_id}"}

    def signature(self, body):
        return {"X-Telegram-Bot-Api-Secret-Token": self.secret}

    def user_id(self, user):
        return f"telegram:{user}"

    def _update(self, **update):
        update["update_id"] = next(self.numbers)
        if self.webhook:
            return self.deliver(update)
        with self.changed:
            self.updates.append(update)
            return self.changed.notify_all()

    def _about(self, user, room, message_id):
        chat = {"id": -room, "type": "supergroup", "title": "Team"} if room else None
        return {
            "message_id": int(message_id),
            "date": int(time.time()),
            "from": {"id": user, "is_bot": False, "first_name": "owner@acme.example"},
            "chat": chat or {"id": user, "type": "private"},
        }

    def say(self, user, text, room=None, *, addressed=True, picture=None, voice=None, **more):
        message = self._about(user, room, next(self.numbers)) | more
        message["caption" if picture else "text"] = "@Aria_bot " * bool(room and addressed) + text
        if picture:
            message["photo"] = [{"file_id": "thumbnail"}, {"file_id": self.keep(picture)}]
        if voice:
            message["voice"] = {"file_id": self.keep(voice)}
        self._update(message=message)
        return str(message["message_id"])

    def edit(self, user, message_id, text, room=None):
        self._update(edited_message=self._about(user, room, message_id) | {"text": text})

    def delete(self, user, message_id, room=None):
        """Telegram tells no bot of a deletion, so people reply to the message instead."""
        self.say(user, "/forget", room, reply_to_message=self._about(user, room, message_id))

    def react(self, user, sent, is_up, room=None):
        about = self._about(user, room, sent.id)
        reaction = [{"type": "emoji", "emoji": "👍" if is_up else "👎"}]
        self._update(message_reaction=about | {"user": about.pop("from"), "new_reaction": reaction})

    def press(self, user, sent, label, room=None):
        about = self._about(user, room, sent.id)
        press = {"id": "q", "from": about["from"], "message": about, "data": sent.buttons[label]}
        self._update(callback_query=press)


class Slack(Service):
    kind, credentials = "slack", {"bot_token": "xoxb-t0ken", "signing_secret": "s3cret"}
    mark = "!"
    slow_down = 429, {"ok": False, "error": "ratelimited"}, ("Retry-After", 30)
    blocked = 200, {"ok": False, "error": "channel_not_found"}

    def __init__(self):
        super().__init__()
        self.token, self.users = self.credentials["bot_token"], {}
        self.sockets, self.acknowledged, self.socket_url = [], [], None

    @contextmanager
    def socket_mode(self):
        def connected(socket):
            socket.send(json.dumps({"type": "hello"}))
            self.sockets.append(socket)
            for message in socket:
                self.acknowledged.append(json.loads(message)["envelope_id"])

        with serve(connected, "127.0.0.1", 0) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            self.socket_url = f"ws://{HOST}:{server.socket.getsockname()[1]}/link/?ticket=1"
            yield

    def answer(self, path, asked, token):
        if token != ("xapp-t0ken" if path == "/api/apps.connections.open" else self.token):
            return 200, {"ok": False, "error": "invalid_auth"}
        match path.split("/")[1:]:
            case ["files-pri", name]:
                return 200, self.files[name]
            case ["api", "chat.postMessage"]:
                return self._post_message(**asked)
            case ["api", "auth.test"]:
                found = {"user_id": "UBOT", "user": "aria", "team_id": "T1", "team": "Acme"}
            case ["api", "apps.connections.open"]:
                found = {"url": self.socket_url}
            case ["api", "users.info"]:
                found = {"user": self.users.get(asked["user"], {"profile": {}})}
            case ["api", "conversations.info"]:
                found = {"channel": {"name": "team"}}
        return 200, {"ok": True, **found}

    def _post_message(self, channel, text, blocks=(), thread_ts=None, **options):
        if self.failures:
            return self.failures.pop(0)
        if self.is_too_fast(channel):
            return self.slow_down
        if len(text) > 4000 or (blocks and len(blocks[0]["text"]["text"]) > 3000):
            return 200, {"ok": False, "error": "invalid_blocks" if blocks else "msg_too_long"}
        buttons = {b["text"]["text"]: b["value"] for b in (blocks[1]["elements"] if blocks else [])}
        self.sent.append(Sent(self._ts(), channel, text, html.unescape(text), buttons, thread_ts))
        return 200, {"ok": True, "ts": self.sent[-1].id}

    def signature(self, body, age=0):
        at = str(int(time.time()) - age)
        digest = hmac.digest(b"s3cret", b"v0:%s:%s" % (at.encode(), body), "sha256").hex()
        return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={digest}"}

    def user_id(self, user):
        return f"slack:U{user}"

    def _ts(self):
        return f"1700000000.{next(self.numbers):06}"

    def _event(self, user, room, /, **event):
        chat = f"C{room}" if room else f"D{user}"
        event = {"channel": chat, "channel_type": "channel" if room else "im"} | event
        payload = {"type": "event_callback", "event": {"event_ts": self._ts()} | event}
        if self.webhook:
            return self.deliver(payload)
        envelope = {"envelope_id": self._ts(), "type": "events_api", "payload": payload}
        return self.sockets[-1].send(json.dumps(envelope))

    def say(self, user, text, room=None, *, addressed=True, picture=None, voice=None):
        text = "<@UBOT> " * bool(room and addressed) + html.escape(text, quote=False)
        message = {"type": "message", "user": f"U{user}", "text": text, "ts": self._ts()}
        if file := picture or voice:
            url = file if isinstance(file, str) else f"{self.url}/files-pri/{self.keep(file)}"
            shared = {"url_private": url, "mimetype": "image/png" if picture else "audio/ogg"}
            message |= {"subtype": "file_share", "files": [shared]}
        self._event(user, room, **message)
        return message["ts"]

    def edit(self, user, message_id, text, room=None):
        earlier = {"user": f"U{user}", "ts": message_id, "text": "As it was"}
        changed = {"message": earlier | {"text": text}, "previous_message": earlier}
        self._event(user, room, type="message", subtype="message_changed", **changed)

    def delete(self, user, message_id, room=None):
        deleted = {"previous_message": {"user": f"U{user}", "ts": message_id}}
        self._event(user, room, type="message", subtype="message_deleted", **deleted)

    def react(self, user, sent, is_up, room=None):
        reaction = {"reaction": "+1::skin-tone-3" if is_up else "-1", "item_user": "UBOT"}
        item = {"type": "message", "channel": sent.chat, "ts": sent.id}
        event = {"type": "reaction_added", "user": f"U{user}", "item": item} | reaction
        self.deliver({"type": "event_callback", "event": event | {"event_ts": self._ts()}})

    def press(self, user, sent, label, room=None):
        payload = {
            "type": "block_actions",
            "user": {"id": f"U{user}"},
            "container": {"channel_id": sent.chat, "message_ts": sent.id},
            "actions": [{"value": sent.buttons[label], "action_ts": self._ts()}],
        }
        form = urlencode({"payload": json.dumps(payload)}).encode()
        assert self.post(form, None, "application/x-www-form-urlencoded").status_code == 200


class WhatsApp(Service):
    kind, pace = "whatsapp", (6, 45)
    credentials = {
        **{"token": "t0ken", "phone_number_id": "1061"},
        **{"app_secret": "s3cret", "verify_token": "made-up"},
    }
    slow_down = 400, {"error": {"code": 131056, "message": "Pair rate limit hit"}}
    blocked = 400, {"error": {"code": 131026, "message": "Message undeliverable"}}

    def __init__(self):
        super().__init__()
        self.token, self.heard_at = self.credentials["token"], {}

    def _error(self, code, status=400):
        return status, {"error": {"code": code, "message": "Refused", "type": "OAuthException"}}

    def answer(self, path, asked, token):
        if token != self.token:
            return self._error(190, 401)
        match re.sub(r"^/v\d+\.0", "", path).split("/")[1:]:
            case ["1061"]:
                return 200, {"id": "1061", "display_phone_number": "+1 555-0100"}
            case ["1061", "messages"]:
                return self._send(**asked)
            case ["attachments", name]:
                return 200, self.files[name]
            case [name] if name in self.files:
                return 200, {"url": f"{self.url}/attachments/{name}"}
        return self._error(100)

    def _send(self, messaging_product, recipient_type, to, text=None, interactive=None, **more):
        if self.failures:
            return self.failures.pop(0)
        if self.is_too_fast(to):
            return self.slow_down
        if time.time() - self.heard_at[to] > 24 * 3600:
            return self._error(131047)
        body = text["body"] if text else interactive["body"]["text"]
        is_group = to.startswith("group")
        if len(body) > (4096 if text else 1024) or is_group != (recipient_type == "group"):
            return self._error(100)
        if is_group and interactive:
            return self._error(130501)
        row = (
            [button["reply"] for button in interactive["action"]["buttons"]] if interactive else []
        )
        buttons = {button["title"]: button["id"] for button in row}
        self.sent.append(Sent(f"wamid.{next(self.numbers)}", to, body, body, buttons))
        return 200, {"messages": [{"id": self.sent[-1].id}]}

    def signature(self, body):
        return {"X-Hub-Signature-256": f"sha256={hmac.digest(b's3cret', body, 'sha256').hex()}"}

    def user_id(self, user):
        return f"whatsapp:{user}"

    def _message(self, user, room, kind, content):
        message = {"from": str(user), "id": f"wamid.{next(self.numbers)}", "type": kind}
        message |= {"timestamp": str(int(time.time())), kind: content}
        message |= {"group_id": f"group{room}"} if room else {}
        self.heard_at[message.get("group_id", str(user))] = time.time()
        value = {"metadata": {"phone_number_id": "1061"}, "messages": [message]}
        self.deliver({"entry": [{"changes": [{"field": "messages", "value": value}]}]})
        return message["id"]

    def say(self, user, text, room=None, *, addressed=True, picture=None, voice=None):
        text = "@15550100 " * bool(room and addressed) + text
        if file := picture or voice:
            media = {"id": self.keep(file), "caption": text}
            return self._message(user, room, "image" if picture else "audio", media)
        return self._message(user, room, "text", {"body": text})

    def edit(self, user, message_id, text, room=None):
        edited = {"type": "text", "text": {"body": text}}
        self._message(user, room, "edit", {"original_message_id": message_id, "message": edited})

    def delete(self, user, message_id, room=None):
        self._message(user, room, "revoke", {"original_message_id": message_id})

    def react(self, user, sent, is_up, room=None):
        reaction = {"message_id": sent.id, "emoji": "👍🏽" if is_up else "👎"}
        self._message(user, room, "reaction", reaction)

    def press(self, user, sent, label, room=None):
        if room:  # A group has no buttons.
            self.say(user, f"/{label.lower()}", room)
        else:
            self._message(user, room, "interactive", {"button_reply": {"id": sent.buttons[label]}})
