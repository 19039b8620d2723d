"""Services that wrap the master key, so that what is kept on disk is of no use without them.

Settings read this, so it must not read them. The address is the operator's, and needs no guard.
"""

from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

import httpx2

from soulkeep.environment import Options
from soulkeep.lib import outbound
from soulkeep.lib.errors import Unavailable
from soulkeep.lib.extras import require_extra

Answer = TypeVar("Answer")

_URL, _KEY = "SOULKEEP_KEY_SERVICE_URL", "SOULKEEP_KEY_SERVICE_KEY"
_TOKEN = "SOULKEEP_KEY_SERVICE_TOKEN"


class KeyService(ABC):
    name: ClassVar[str]

    def __init__(self, options: Options) -> None:
        self._options = options

    @staticmethod
    def chosen(options: Options) -> "KeyService":
        if options.key_service is None:
            raise Unavailable("Name the key service in SOULKEEP_KEY_SERVICE: vault or aws-kms.")
        return Transit(options) if options.key_service == "vault" else AwsKms(options)

    def wrap(self, secret: bytes) -> str:
        return self._in_time(lambda: self._wrap(secret))

    def unwrap(self, wrapped: str) -> bytes:
        return self._in_time(lambda: self._unwrap(wrapped.strip()))

    @abstractmethod
    def _wrap(self, secret: bytes) -> str: ...

    @abstractmethod
    def _unwrap(self, wrapped: str) -> bytes: ...

    def _in_time(self, ask: Callable[[], Answer]) -> Answer:
        """A client's own limits cover neither a name's lookup nor an answer that trickles."""
        answer: Future[Answer] = Future()

        def run() -> None:
            try:
                answer.set_result(ask())
            except Exception as error:  # noqa: BLE001 (It is raised again below.)
                answer.set_exception(error)

        Thread(target=run, daemon=True).start()
        try:
            return answer.result(self._options.master_key_seconds)
        except TimeoutError:
            raise Unavailable(
                f"{self.name} did not answer within {self._options.master_key_seconds} s; "
                "SOULKEEP_MASTER_KEY_SECONDS allows more."
            ) from None


class Transit(KeyService):
    """The transit engine, which Vault and OpenBao share."""

    name = "Vault or OpenBao"
    _ADVICE = {
        400: f"the wrapped key must be whole, and made by the key in {_KEY}",
        403: f"check {_TOKEN}, and that its policy covers the key in {_KEY}",
        404: f"check the mount in {_KEY}, and {_URL}",
        503: "it is sealed, or out of service",
    }

    def _wrap(self, secret: bytes) -> str:
        return self._ask("encrypt", {"plaintext": b64encode(secret).decode()}, "ciphertext")

    def _unwrap(self, wrapped: str) -> bytes:
        plain = self._ask("decrypt", {"ciphertext": wrapped}, "plaintext")
        try:
            return b64decode(plain, validate=True)
        except ValueError:
            raise self._not_transit() from None

    def _ask(self, verb: str, body: dict[str, str], wanted: str) -> str:
        options = self._options
        if not (options.key_service_url and options.key_service_key):
            raise Unavailable(f"{self.name} needs {_URL} and {_KEY}.")
        mount, _, key = options.key_service_key.strip("/").rpartition("/")
        path = quote(f"v1/{mount or 'transit'}/{verb}/{key}")
        url = outbound.joined(str(options.key_service_url), path)
        headers = {
            "X-Vault-Request": "true",
            "X-Vault-Token": options.key_service_token,  # None, if an agent adds its own.
            "X-Vault-Namespace": options.key_service_namespace,
        }
        try:
            with outbound.client(url, options.master_key_seconds + 1) as client:
                sent = {name: value for name, value in headers.items() if value}
                response = client.post(url, json=body, headers=sent)
        except (httpx2.LocalProtocolError, UnicodeError):
            raise Unavailable(f"{_TOKEN} or the namespace has a stray character.") from None
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"{self.name} cannot be reached ({outbound.cause_of(error)}); check {_URL}."
            ) from None
        if not response.is_success:
            advice = self._ADVICE.get(response.status_code, f"check {_URL}")
            raise Unavailable(f"{self.name} answered {response.status_code}; {advice}.")
        try:
            return str(response.json()["data"][wanted])
        except (KeyError, TypeError, ValueError):
            raise self._not_transit() from None

    def _not_transit(self) -> Unavailable:
        return Unavailable(f"What answers at {_URL} is not a transit engine.")


class AwsKms(KeyService):
    """Its credentials come from where boto3 looks, such as `AWS_ACCESS_KEY_ID` or a role."""

    name = "AWS KMS"
    _ADVICE = {
        "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the host's role": {
            "ExpiredTokenException",
            "InvalidSignatureException",
            "NoCredentialsError",
            "PartialCredentialsError",
            "UnrecognizedClientException",
        },
        "these credentials need kms:Decrypt on the key, and kms:Encrypt to wrap one": {
            "AccessDeniedException"
        },
        f"set AWS_DEFAULT_REGION, or give the key's ARN in {_KEY}": {"NoRegionError"},
        f"check {_KEY} and the region": {"IncorrectKeyException", "NotFoundException"},
        "the key is disabled, or due to be deleted": {
            "DisabledException",
            "KMSInvalidStateException",
        },
        "the wrapped key is damaged": {"InvalidCiphertextException"},
        "a private authority goes in AWS_CA_BUNDLE": {"SSLError"},
        f"check the network, and {_URL}": {"ConnectTimeoutError", "EndpointConnectionError"},
    }

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        require_extra("kms", "boto3")

    def _wrap(self, secret: bytes) -> str:
        if not self._options.key_service_key:
            raise Unavailable(f"Name the key of {self.name} in {_KEY}.")
        return b64encode(self._ask("encrypt", "CiphertextBlob", Plaintext=secret)).decode()

    def _unwrap(self, wrapped: str) -> bytes:
        try:
            blob = b64decode("".join(wrapped.split()), validate=True)
        except ValueError:
            raise Unavailable("It must be in Base64, as `aws kms encrypt` prints it.") from None
        return self._ask("decrypt", "Plaintext", CiphertextBlob=blob)

    def _ask(self, verb: str, wanted: str, **request: Any) -> bytes:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError

        key, url = self._options.key_service_key or "", self._options.key_service_url
        arn = key.split(":")
        try:
            client = boto3.Session().client(
                "kms",
                region_name=arn[3] if arn[0] == "arn" and len(arn) > 3 else None,
                endpoint_url=url and str(url),
                config=Config(retries={"mode": "standard", "total_max_attempts": 2}),
            )
            return bytes(getattr(client, verb)(**request, **{"KeyId": key} if key else {})[wanted])
        except KeyError:
            raise Unavailable(f"What answers at {_URL} is not {self.name}.") from None
        except (BotoCoreError, ClientError) as error:
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            cause = str(code or type(error).__name__)[:60]
            advice = next((f"; {what}" for what, of in self._ADVICE.items() if cause in of), "")
            raise Unavailable(f"{self.name} failed ({cause}){advice}.") from None
