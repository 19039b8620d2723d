"""The operator's S3 bucket, and telling why a store failed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.conf import settings
from django.core.files import File

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.extras import require_extra
from soulkeep.lib.files import BLOCK_BYTES, rewound, scratch_file

TIMEOUT_SECONDS = 30
_S3_CAUSES = {
    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY": {
        "InvalidAccessKeyId",
        "NoCredentialsError",
        "PartialCredentialsError",
        "SignatureDoesNotMatch",
    },
    # An answer to HEAD has no body, and so only a status.
    "that the key in AWS_ACCESS_KEY_ID may list, read and write the bucket": {
        "AccessDenied",
        "403",
    },
    "AWS_DEFAULT_REGION": {"AuthorizationHeaderMalformed", "InvalidRegion", "PermanentRedirect"},
    "AWS_CA_BUNDLE": {"SSLError"},
    "SOULKEEP_S3_BUCKET": {"NoSuchBucket", "InvalidBucketName", "ParamValidationError"},
    "SOULKEEP_S3_URL": {"EndpointConnectionError", "ConnectTimeoutError"},
}


@contextmanager
def failing(store: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        cause = _s3_code(error) or getattr(error, "strerror", None) or type(error).__name__
        advice = next((f"; check {what}" for what, of in _S3_CAUSES.items() if cause in of), "")
        raise Unavailable(f"The {store} store failed ({cause}){advice}.") from None


def _s3_code(error: BaseException) -> str | None:
    """The store's own, which django-storages and boto3 may have wrapped in another error."""
    for each in (error, error.__context__):
        match getattr(each, "response", None):
            case {"Error": {"Code": str(code)}}:
                return code[:60]
    return None


class Bucket:
    """Its credentials come from where boto3 looks, such as `AWS_ACCESS_KEY_ID`."""

    def __init__(self, folder: str) -> None:
        # Slow to import, and seldom needed.
        require_extra("s3", "boto3", "storages")
        from boto3.exceptions import Boto3Error
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
        from storages.backends.s3 import S3Storage

        self._errors = (Boto3Error, BotoCoreError, ClientError, OSError)
        # Many look-alikes refuse the checksums that boto3 adds. All that we store has its own.
        checksums = {
            option: os.environ.get(f"AWS_{option.upper()}", "when_required")
            for option in ("request_checksum_calculation", "response_checksum_validation")
            if settings.S3_URL
        }
        self._storage = S3Storage(
            bucket_name=settings.S3_BUCKET,
            endpoint_url=settings.S3_URL,
            location=folder,
            max_memory_size=BLOCK_BYTES,
            client_config=Config(
                connect_timeout=5,
                read_timeout=TIMEOUT_SECONDS,
                retries={"total_max_attempts": 2},
                **checksums,
            ),
        )

    def put(self, content: IO[bytes], name: str) -> str:
        with failing("S3", *self._errors):
            self._storage.save(name, File(content))
        return name

    def get(self, reference: str) -> IO[bytes]:
        copy = scratch_file()
        with failing("S3", *self._errors), self._storage.open(reference) as stored:
            shutil.copyfileobj(stored, copy)
        return rewound(copy)

    def has(self, reference: str) -> bool:
        with failing("S3", *self._errors):
            return bool(self._storage.exists(reference))

    def remove(self, reference: str) -> None:
        with failing("S3", *self._errors):
            self._storage.delete(reference)
