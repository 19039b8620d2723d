"""A question's topic, from a fixed list, so that counting questions keeps nobody's words."""

from functools import cache
from typing import NamedTuple

from memory.terms import terms_of

OTHER = "Other"
# Matters of work only: a count under "illness" or "harassment" could point at someone.
_WORDS = {
    "Leave and holidays": "leave holiday vacation pto sabbatical absence",
    "Pay and benefits": "salary payroll payslip bonus pension benefit equity insurance wage",
    "Expenses and travel": "expense reimburse reimbursement travel flight hotel mileage visa trip",
    "Hiring and onboarding": "hire recruit interview candidate onboarding referral probation",
    "Careers and training": "promotion career training course appraisal mentor certification",
    "Working hours and remote work": "remote hybrid overtime shift timesheet flexitime",
    "Offices and facilities": "office desk parking badge building canteen visitor room",
    "Equipment and software": "laptop printer monitor wifi vpn software hardware phone licence",
    "Accounts and signing in": "password login account sso mfa 2fa username permission",
    "Security and privacy": "security privacy gdpr breach encryption phishing soc2",
    "Contracts and compliance": "contract legal nda compliance audit liability warranty",
    "Prices and plans": "price cost discount quote tier subscription trial upgrade",
    "Billing and refunds": "invoice billing refund payment charge tax vat cancel",
    "Orders and delivery": "shipping delivery shipment tracking stock warehouse parcel",
    "Purchasing and suppliers": "supplier vendor procurement purchase budget",
    "Sales and marketing": "competitor prospect campaign brand marketing pitch demo partner",
    "Product and features": "feature roadmap release product changelog specification",
    "Setup and integrations": "install setup configure api integration webhook sdk migrate",
    "Faults and support": "error bug crash outage broken incident ticket sla troubleshoot",
    "Engineering": "deploy database server repository pipeline architecture kubernetes",
    "Teams and the company": "department ceo manager mission strategy okr headcount",
}


class Unanswered(NamedTuple):
    soul_id: str
    topic: str


def topic_of(question: str) -> str:
    terms = set(terms_of(question, "english"))
    topic, own = max(_terms().items(), key=lambda each: len(each[1] & terms))
    return topic if own & terms else OTHER


@cache
def _terms() -> dict[str, set[str]]:
    return {topic: set(terms_of(words, "english")) for topic, words in _WORDS.items()}
