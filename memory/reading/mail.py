"""An e-mail: who wrote what to whom, under its subject."""

from base64 import b64encode
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from memory.reading import html
from memory.reading.parts import About, Attachment, Part, Prose, first_address
from soulkeep.lib.documents import decode_named
from soulkeep.lib.errors import Invalid

_SHOWN = ("From", "To", "Cc", "Date")
_LOCKED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}


def read(content: bytes) -> Iterator[Part]:
    message = message_from_bytes(
        content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default
    )
    if not any(name in message for name in (*_SHOWN, "Subject")):
        raise Invalid.field("file", "Is not an e-mail: it has no sender, date or subject.")
    if message.get_content_type() in _LOCKED:
        raise Invalid.field("file", "Is an encrypted e-mail; save a decrypted copy.")
    archived = str(message.get("Archived-At", "")).strip("<> ")
    yield About(str(message.get("Subject", "")), first_address([archived]))
    yield from _message(message)


def _message(message: MIMEPart) -> Iterator[Part]:
    yield Prose("\n".join(f"{name}: {message[name]}" for name in _SHOWN if name in message))
    # The HTML has the tables and headings, which its plain twin has lost.
    if (body := message.get_body(("html", "plain"))) is not None:
        text = _text(body)
        if body.get_content_subtype() == "html":
            yield from html.read_fragment(text)
        else:
            yield from map(Prose, text.replace("\r\n", "\n").split("\n\n"))
    yield from _attachments(message)


def _attachments(message: MIMEPart) -> Iterator[Part]:
    """At any depth, as a signed mail has them, and Apple Mail, which also marks them inline."""
    for part in message.iter_parts():
        name = part.get_filename() or ""
        if part.get_content_type() == "message/rfc822":
            yield from _message(part.get_content())
        elif part.is_multipart():
            yield from _attachments(part)
        elif part.is_attachment() or (name and part.get_content_maintype() != "image"):
            yield Attachment(name[-100:] or "with no name", b64encode(_bytes(part)).decode())


def _bytes(part: MIMEPart) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _text(body: MIMEPart) -> str:
    if (text := decode_named(_bytes(body), body.get_content_charset("utf-8"))) is None:
        raise Invalid.field("file", "Its text is not in the encoding that it names.")
    return text
