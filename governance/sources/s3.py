"""A prefix in a tenant's bucket.

botocore only signs. Its client would look for the operator's credentials and settings, and would
look up names and follow redirects past the address guard.
"""

from http import HTTPStatus
from urllib.parse import quote, unquote_plus, urlencode

from django.conf import settings

from governance.models import KnowledgeSource, SourceFile
from governance.sources.credentials import credentials_of
from governance.sources.schemas import MOST_FILES
from governance.sources.syncing import Listing
from soulkeep.lib.downloads import download, parse_xml
from soulkeep.lib.errors import BadGateway, TooLarge
from soulkeep.lib.extras import require_extra
from soulkeep.lib.file_names import why_skipped
from soulkeep.lib.progress import Progress, advance
from soulkeep.lib.uploads import Upload

MOST_PAGES, KEYS_ON_A_PAGE, PAGE_BYTES = 500, 1000, 8 * 2**20
_ADVICE = {
    "AccessDenied": "that its key may list and read the bucket",
    "NoSuchBucket": "its address",
    **dict.fromkeys(["InvalidAccessKeyId", "SignatureDoesNotMatch"], "its key"),
    **dict.fromkeys(["AuthorizationHeaderMalformed", "PermanentRedirect"], "its region"),
}


class Prefix:
    pause = 0.0

    def __init__(self, source: KnowledgeSource) -> None:
        require_extra("s3", "botocore")
        self._source, self._region = source, source.region or "us-east-1"
        bucket, _, prefix = source.address.removeprefix("s3://").partition("/")
        # As a folder, so that `hr` does not take in `hr-private`.
        self._prefix = prefix and f"{prefix.rstrip('/')}/"
        endpoint = source.endpoint or f"https://s3.{self._region}.amazonaws.com"
        self._bucket = f"{endpoint.rstrip('/')}/{bucket}"

    def listing(self) -> Listing:
        stamps, skipped = {}, 0
        query = {"list-type": "2", "encoding-type": "url", "prefix": self._prefix}
        query["max-keys"] = str(KEYS_ON_A_PAGE)
        for _ in range(MOST_PAGES):
            page = parse_xml(self._get(f"?{urlencode(query, quote_via=quote)}", PAGE_BYTES))
            if page is None or not page.tag.endswith("ListBucketResult"):
                raise BadGateway("The store did not answer as S3 does; check its endpoint.")
            decode = unquote_plus if page.findtext("{*}EncodingType") == "url" else str
            for entry in page.iterfind("{*}Contents"):
                path = decode(entry.findtext("{*}Key", "")).removeprefix(self._prefix)
                if why_skipped(path, pictures=self._source.pictures) or path.endswith("/"):
                    skipped += bool(path) and not path.endswith("/")
                else:
                    marks = (entry.findtext(f"{{*}}{n}", "") for n in ("ETag", "LastModified"))
                    stamps[path] = "".join(marks)[:200]
            advance(Progress("Listing", len(stamps), None))
            if len(stamps) > MOST_FILES:
                break
            if page.findtext("{*}IsTruncated") != "true":
                return Listing(stamps, skipped)
            if not (token := page.findtext("{*}NextContinuationToken")):
                raise BadGateway("The store cut its listing short, and gave no way to go on.")
            query["continuation-token"] = token
        raise TooLarge(f"It has too many files (the limit is {MOST_FILES:,}); narrow its prefix.")

    def fetch(self, file: SourceFile) -> Upload:
        key = quote(self._prefix + file.path)
        return Upload(file.path, self._get(f"/{key}", settings.LIMITS.upload_bytes))

    def _get(self, rest: str, most_bytes: int) -> bytes:
        url = self._bucket + rest
        answer = download(url, self._signature(url), most_bytes)
        if answer.status == HTTPStatus.OK:
            return answer.content
        fault = parse_xml(answer.content)
        code = "" if fault is None else fault.findtext("{*}Code", "")
        advice = f" ({code}); check {_ADVICE[code]}" if code in _ADVICE else ""
        raise BadGateway(f"The store answered {answer.status}{advice}.")

    def _signature(self, url: str) -> dict[str, str]:
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        request = AWSRequest("GET", url)
        if key := credentials_of(self._source):
            S3SigV4Auth(Credentials(*key), "s3", self._region).add_auth(request)
        return dict(request.headers)
