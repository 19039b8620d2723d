"""Finding text that looks like a credential or a card number. No database."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

# Those of detect-secrets that go by a key's shape. Its guesses by entropy would flag any hash.
DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "basic_auth": "BasicAuthDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
_OWN_PATTERNS = {
    "Soulkeep key": r"\bsk[kicar]_[0-9a-f]{32}_[0-9a-f]{48}",
    "API key": r"\bsk-(?:ant|proj)-[\w-]{20}",
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY",
}
# Some of the patterns take time by the square of the length, so long text is read in windows.
WINDOW, OVERLAP = 1000, 400

_CARD = re.compile(
    r"(?<![\w.-])(?=4|5[1-5]|2[2-7]|3[47]|6011|65)"
    r"(?:\d{4}([ -]?)\d{4}\1\d{4}\1\d{4}|3\d{3}([ -]?)\d{6}\2\d{5})(?![\w-])"
)
_REST_OF_TOKEN = re.compile(r"[\w./+=-]*[\w=]|")
_END_OF_KEY = re.compile(r".*?(?:-----END [A-Z ]*-----|\Z)", re.DOTALL)


REDACTED = "[redacted]"


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


def findings_in(text: str) -> list[Finding]:
    """In order, and not overlapping."""
    found: list[Finding] = []
    for start, end, kind in sorted(_matches(text)):
        if not found or start >= found[-1].end:
            rest = (_END_OF_KEY if kind == "private key" else _REST_OF_TOKEN).match(text, end)
            found.append(Finding(start, rest.end() if rest else end, kind))
    return found


def redacted(text: str, findings: list[Finding]) -> str:
    starts = [0, *(finding.end for finding in findings)]
    ends = [*(finding.start for finding in findings), len(text)]
    return REDACTED.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _matches(text: str) -> Iterator[Finding]:
    for card in _CARD.finditer(text):
        if _passes_luhn(card[0]):
            yield Finding(*card.span(), "card number")
    for start in range(0, max(len(text) - OVERLAP, 1), WINDOW - OVERLAP):
        for kind, pattern in _patterns():
            for match in pattern.finditer(text, start, start + WINDOW):
                yield Finding(*match.span(), kind)


def _passes_luhn(number: str) -> bool:
    """A card's checksum: from the right, every second digit is doubled, and all are added."""
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return sum([*digits[::2], *doubled]) % 10 == 0


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    detectors = [
        getattr(import_module(f"detect_secrets.plugins.{module}"), name)()
        for module, name in DETECTORS.items()
    ]
    own = [(kind, re.compile(pattern)) for kind, pattern in _OWN_PATTERNS.items()]
    return own + [(d.secret_type, pattern) for d in detectors for pattern in d.denylist]
