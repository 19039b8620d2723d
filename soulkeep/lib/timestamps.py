"""Time stamps of RFC 3161. The service is sent only a message's SHA-256."""

from datetime import datetime

from cryptography import x509
from django.conf import settings

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.extras import require_extra
from soulkeep.lib.guarded import Service

QUERY = {"Content-Type": "application/timestamp-query"}


class BadStamp(Exception):
    """It is of another message, or is signed by no service that is trusted here."""


def stamp(message: bytes) -> bytes:
    """The service's whole answer, as `openssl ts -verify` reads it."""
    _roots()
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

    request = TimestampRequestBuilder().data(message).hash_algorithm(HashAlgorithm.SHA256).build()
    name, setting = "The time-stamping service", "SOULKEEP_TIMESTAMP_URL"
    with Service(name, setting, str(settings.TIMESTAMP_URL or "")) as service:
        answer = service.read("POST", content=request.as_bytes(), headers=QUERY)
    try:
        stamped_at(answer, message, nonce=request.nonce)
    except BadStamp:
        raise Unavailable(
            f"{name} gave no stamp that verifies; check {setting} and SOULKEEP_TIMESTAMP_ROOTS."
        ) from None
    return answer


def stamped_at(answer: bytes, message: bytes, *, nonce: int | None = None) -> datetime:
    """It needs no network. The certificate must have been valid then, and may have ended since."""
    roots = _roots()
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    try:
        response = decode_timestamp_response(answer)
        VerifierBuilder(roots=roots, nonce=nonce).build().verify_message(response, message)
    except (VerificationError, ValueError):
        raise BadStamp from None
    return response.tst_info.gen_time


def _roots() -> list[x509.Certificate]:
    require_extra("timestamps", "rfc3161_client")
    try:
        return x509.load_pem_x509_certificates((settings.TIMESTAMP_ROOTS or "").encode())
    except ValueError:
        raise Unavailable(
            "SOULKEEP_TIMESTAMP_ROOTS must hold the service's root certificates, as PEM."
        ) from None
