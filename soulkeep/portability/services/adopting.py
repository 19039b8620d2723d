"""Founding an org from a folder that `soul org init` made."""

import re
from codecs import BOM_UTF8

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from governance.services.founding import journal_founding
from memory.models import Item
from orgs.access import Access
from orgs.schemas import NewAlias, NewMember, NewOrg, normal_user_id
from orgs.scopes import WHOLE_ORG
from orgs.screening import Screen
from orgs.selectors.access import person_named
from orgs.services.members import add_member
from orgs.services.orgs import draft_org, establish_org
from orgs.services.people import add_alias
from orgs.services.records import journal
from orgs.services.scopes import add_nodes, journal_nodes
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.uploads import Incoming
from soulkeep.portability import items
from soulkeep.portability.files.containers import Members
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.journal import JOURNAL, read_history
from soulkeep.portability.formats.recognising import recognise
from soulkeep.portability.formats.screening import screened_file, screened_tree
from soulkeep.portability.formats.shapes import parse_json
from soulkeep.portability.schemas import OrgImport, SoulImport
from soulkeep.portability.services.addresses import are_scopes
from soulkeep.portability.services.attaching import store_attachment
from soulkeep.portability.services.importing import import_soul
from souls.did import new_did

ROOT_SOUL, ROOT_KEY = "root.soul", "keys/root.ed25519"
# The folder has an address nowhere but in this sentence of a user's soul.
_REACHABLE = re.compile(r"Reachable at (\S+@\S+?)\.?(?:\s|$)")


class Adopting:
    def __init__(self, members: Members, asked: OrgImport) -> None:
        self._members, self._asked = members, asked
        history = self._history = read_history(members)
        if history.failure and not asked.accept_tampered:
            raise Invalid.field(
                "file",
                f"Its journal has a {history.failure}. To import it all the same, set "
                "`accept_tampered`.",
            )
        if ROOT_SOUL not in members:
            raise Invalid.field("file", f"Has no {ROOT_SOUL}.")
        new = NewOrg.of(
            name=asked.name or history.founding.get("org_name"),
            purpose=history.founding.get("purpose"),
            values=history.values,
            time_zone=asked.time_zone,
        )
        self.org = draft_org(
            new, root_did=self._identity(ROOT_SOUL).did or new_did("Root"), is_demo=False
        )
        self.org.policy = {"secrets": asked.secrets} if asked.secrets else {}
        self.events = len(history.events)
        self.warnings = [f"Its journal has a {history.failure}."] * bool(history.failure)
        if history.placeholders:
            self.warnings.append(
                "Placeholder agents, which are only events and so make no soul: "
                f"{history.placeholders}."
            )

    def store(self, access: Access) -> None:
        establish_org(access, self._seed())
        created, root_scope = journal_founding(access)
        scopes = [s for s in self._history.scopes if isinstance(s, str) and are_scopes([s])]
        if invalid := len(self._history.scopes) - len(scopes):
            self.warnings.append(
                f"Scopes that are not valid here, and were not created: {invalid}."
            )
        journal_nodes(access, add_nodes(access, scopes), cause=root_scope)
        souls = sorted(
            name for name in self._members if name.endswith(".soul") and name != ROOT_SOUL
        )
        people = {name: who for name in souls if (who := self._identity(name)).archetype == "user"}
        self._add_members(access, {who.did: who.origin_story for who in people.values()})
        for name in [ROOT_SOUL, *(name for name in souls if name not in people)]:
            self._import(access, name)
        screen = Screen.of(access.org)
        events = (screened_tree(screen, e.model_dump(), JOURNAL) for e in self._history.events)
        kept = [items.item(Item.Kind.JOURNAL, event["action"], event) for event in events]
        for name in sorted(self._members.keys() - {ROOT_SOUL, *souls} | people.keys()):
            if not name.startswith((JOURNAL, "keys/")):
                words = f"{user.name} {user.did}" if (user := people.get(name)) else ""
                content = screened_file(screen, self._members.read(name), name)
                kept.append(items.file_item(name, content, words))
        store_attachment(access, kept, is_held=True)
        told = {
            "format": "soul-protocol",
            "events": self.events,
            "journal_is_valid": not self._history.failure,
        }
        journal(access, "org.imported", told, cause=created)

    def _incoming(self, name: str) -> Incoming:
        return Incoming(name, self._members[name].open())

    def _identity(self, name: str) -> shapes.Identity:
        try:
            content = recognise(self._incoming(name), self._asked.password).members.read(
                shapes.SOUL
            )
            return shapes.SoulDocument.read(parse_json(content, shapes.SOUL), shapes.SOUL).identity
        except Refusal as refusal:
            raise _about(name, refusal) from None

    def _import(self, access: Access, name: str) -> None:
        shared = self._asked.model_dump(include={"password", "time_zone", "accept_tampered"})
        users = {old: new for old, new in self._asked.users.items() if person_named(new)}
        try:
            report = import_soul(
                access,
                self._incoming(name),
                SoulImport.of(users=users, **shared),
                as_root=name == ROOT_SOUL,
            )
        except Refusal as refusal:
            raise _about(name, refusal) from None
        self.warnings += [f"{name}: {warning}" for warning in report.warnings if name != ROOT_SOUL]

    def _add_members(self, access: Access, stories: dict[str, str]) -> None:
        for did, user in self._history.users.items():
            told = _REACHABLE.search(stories.get(did, ""))
            given = self._asked.users.get(did) or self._asked.users.get(
                normal_user_id(user["name"])
            )
            if email := given or (told and told[1]):
                person = add_member(
                    access,
                    NewMember.of(
                        email=email,
                        name=user["name"] or None,
                        role=user["role"],
                        scopes=[WHOLE_ORG],
                    ),
                )
                add_alias(access, NewAlias.of(user_id=person.user_id, alias=did))
            else:
                self.warnings.append(
                    f"{user['name']} has no address, so is no member; give one in `users`."
                )

    def _seed(self) -> bytes | None:
        """The org keeps its key, which from now on signs its journal."""
        if ROOT_KEY not in self._members:
            return None
        try:
            key = load_pem_private_key(self._members.read(ROOT_KEY).removeprefix(BOM_UTF8), None)
        except (TypeError, UnsupportedAlgorithm, ValueError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise Invalid.field("file", f"{ROOT_KEY} is not an Ed25519 key in PEM.")
        return key.private_bytes_raw()


def _about(name: str, refusal: Refusal) -> Refusal:
    return refusal.field("file", f"{name}: {refusal.detail.removeprefix('file: ')}")
