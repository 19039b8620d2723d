"""A soul's mood, energy, focus and bond, which each person has to themselves."""

from django.db.models import Q
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.policy import policy_of
from soulkeep.lib.prepared import Prepared
from souls import moods
from souls.dna import Biorhythms
from souls.models import Relationship, Soul, Temper
from souls.rapport import Rapport
from souls.schemas import BondOut, StateOut

_RELATIONSHIPS = Prepared(Relationship.objects.all())


@in_org
def temper_of(access: Access, soul: Soul, user_id: str | None = None) -> Soul | Relationship:
    """`access` serves `user_id`. For nobody at all, it is the soul's own."""
    if access.person is None and user_id is None:
        return soul
    known = access.person and _RELATIONSHIPS.first(Q(soul=soul, person=access.person))
    return known or new_relationship(access, soul)


def new_relationship(access: Access, soul: Soul) -> Relationship:
    """It starts from a mood that the soul was given, never from one that an exchange caused."""
    relationship = Relationship(
        org=access.org,
        soul=soul,
        mood=Temper.Mood.NEUTRAL if soul.valence else soul.mood,
        energy=soul.energy,
        social_battery=soul.social_battery,
        focus_override=soul.focus_override,
    )
    if access.person:
        relationship.person = access.person
    return relationship


def rhythms_of(soul: Soul) -> Biorhythms:
    return Biorhythms.model_construct(**soul.dna["biorhythms"])


def state_of(access: Access, soul: Soul, temper: Temper) -> StateOut:
    """As it is now, after the time since the last exchange."""
    rhythms, now, recent = rhythms_of(soul), timezone.now(), temper.recent_interactions
    regained = moods.regained(now - recent[-1], rhythms) if recent else 0
    energy, mood, focus = moods.percent(temper.energy + regained), temper.mood, temper.focus
    if temper.valence and not policy_of(access.org).infer_emotion:
        mood = Temper.Mood.NEUTRAL
    if recent and rhythms.focus_window_seconds:
        focus = moods.focus_at(now, recent, rhythms)
    return StateOut.of(
        soul,
        mood=Temper.Mood.TIRED if energy < rhythms.tired_threshold else mood,
        energy=round(energy, 2),
        social_battery=round(moods.percent(temper.social_battery + regained / 2), 2),
        focus=temper.focus_override or focus,
        focus_override=temper.focus_override or None,
    )


def bond_of(access: Access, temper: Soul | Relationship) -> BondOut:
    return BondOut.of(
        temper,
        user_id=access.person and access.person.user_id,
        bond_strength=round(temper.bond_strength, 2),
        bonded_at=None if temper._state.adding else temper.created_at,
    )


def rapport_of(access: Access, temper: Temper) -> Rapport:
    if isinstance(temper, Relationship) and policy_of(access.org).infer_emotion:
        return Rapport.model_validate(temper.rapport).as_of(timezone.now())
    return Rapport()
