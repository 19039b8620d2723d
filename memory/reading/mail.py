"""An e-mail: who wrote what to whom, under its subject."""

from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from memory.reading import html
from memory.reading.parts import About, Omission, Part, Prose, first_address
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
    for attached in message.iter_attachments():
        if attached.get_content_type() == "message/rfc822":
            yield from _message(attached.get_content())
        elif attached.is_attachment():
            name = (attached.get_filename() or "with no name")[:100]
            yield Omission(f"The attachment {name} was not read; add it by itself.")


def _text(body: MIMEPart) -> str:
    content = body.get_payload(decode=True)
    assert isinstance(content, bytes)
    try:
        return content.decode(body.get_content_charset("utf-8"))
    except (LookupError, UnicodeDecodeError):
        raise Invalid.field("file", "Its text is not in the encoding that it names.") from None
