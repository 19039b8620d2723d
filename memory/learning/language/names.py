"""Telling what kind of thing a name is."""

from functools import cache
from importlib.resources import files
from zoneinfo import available_timezones

from memory.learning.language.words import word_set
from memory.terms import tokens_of

PERSON, PLACE, ORGANIZATION, TECHNOLOGY, PROJECT, TOPIC = (
    "person", "place", "organization", "technology", "project", "topic",
)  # fmt: skip
# A name that nothing says more about.
NAMED = "name"
LONGEST_KEY = 120

TECHNOLOGIES = word_set("""
    android angular ansible asana autocad aws azure bigquery celery chrome clojure confluence css
    databricks datadog dbt django docker elasticsearch elixir emacs fastapi figma firefox gcp git
    github gitlab gmail golang grafana graphql haskell html hubspot intellij ios ipad iphone java
    javascript jenkins jira jupyter kafka kotlin kubernetes laravel linux looker macbook macos
    matlab mongodb mysql neovim netsuite nginx nodejs numpy okta perl photoshop php postgres
    postgresql powerpoint powershell prometheus pycharm python pytorch quickbooks rabbitmq redis
    salesforce scala servicenow sharepoint shopify sqlite sql tableau tensorflow terraform trello
    typescript ubuntu vim vscode vue wordpress xcode xero zendesk
""")
# Also ordinary words, so they count only with a capital.
CAPITALISED_TECHNOLOGIES = word_set(
    "excel flask notion oracle outlook rails react ruby rust sap slack snowflake spark stripe "
    "swift "
    "teams windows workday zoom"
)
_ORGANIZATION_WORDS = word_set("""
    academy ag airlines analytics associates bank bv capital clinic co college company consulting
    corp corporation council dental energy foods foundation freight gmbh group health holdings
    hospital housing inc industries institute insurance labs limited llc llp logistics ltd media
    motors partners pharma plc school services software solutions studio studios systems
    technologies trust university ventures
""")
# Well known, but not the name of a time zone.
_MORE_PLACES = word_set("""
    aberdeen abuja ahmedabad alberta ankara antwerp arizona atlanta austin baltimore bangalore
    barcelona basel beijing bengaluru bergen bilbao birmingham bologna bordeaux boston brighton
    bristol calgary california cambridge canberra cardiff chennai cologne colorado cork dallas delhi
    dresden dundee durban dusseldorf edinburgh eindhoven florence florida frankfurt galway gdansk
    geneva ghent glasgow gothenburg guadalajara hamburg hanoi houston hyderabad islamabad krakow
    kyoto lahore leeds leipzig lille liverpool lyon malaga malmo manchester marseille massachusetts
    medellin miami milan minneapolis mumbai munich naples nashville newcastle nottingham ohio
    ontario oregon orlando osaka ottawa oxford philadelphia pittsburgh portland porto pretoria pune
    quebec rotterdam seattle seville sheffield shenzhen stuttgart texas toulouse turin utrecht
    valencia washington wellington wroclaw york
""") | {"cape town", "new delhi", "rio de janeiro", "san diego", "san francisco", "tel aviv"}
_MORE_COUNTRIES = word_set("america britain england scotland uae uk us usa wales")


def key_of(name: str) -> str:
    """The same for every spelling of a name."""
    return " ".join(tokens_of(name)).removeprefix("the ")[:LONGEST_KEY]


@cache
def _countries() -> frozenset[str]:
    lines = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text("utf-8").splitlines()
    names = (line.split("\t")[1].partition(" (")[0] for line in lines if not line.startswith("#"))
    return frozenset(map(key_of, names)) | _MORE_COUNTRIES | {"united kingdom", "south korea"}


@cache
def _cities() -> frozenset[str]:
    zones = (zone.split("/") for zone in available_timezones())
    continents = {"Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Pacific"}
    return frozenset(key_of(zone[-1]) for zone in zones if zone[0] in continents) | _MORE_PLACES


def is_country(name: str) -> bool:
    return key_of(name) in _countries()


def kind_of(name: str) -> str:
    key = key_of(name)
    words = key.split()
    if key in TECHNOLOGIES or (key in CAPITALISED_TECHNOLOGIES and not name.islower()):
        return TECHNOLOGY
    if len(words) > 1 and not _ORGANIZATION_WORDS.isdisjoint(words):
        return ORGANIZATION
    if key in _countries() or key in _cities():
        return PLACE
    return PROJECT if len(words) > 1 and words[0] == "project" else NAMED
