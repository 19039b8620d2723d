"""A soul for the formats that get passed around, and so with nothing personal in it."""

from dataclasses import replace
from operator import methodcaller

from django.conf import settings

from memory.learning.selectors.growth import skills_in
from memory.models import Memory
from memory.selectors.spaces import View
from orgs.encryption.queries import first_passing
from orgs.models import Role
from soulkeep.portability.formats.sketch import Sketch
from soulkeep.portability.formats.tavern import SLOTS
from souls.models import Soul


def sketch_of(soul: Soul) -> Sketch:
    same = ("name", "did", "archetype", "origin_story", "prime_directive", "persona", "dna")
    fields = {name: getattr(soul, name) for name in same}
    return Sketch(**fields, values=soul.core_values, mark={"axioms": soul.axioms})


def public_sketch(view: View, soul: Soul) -> Sketch:
    """With the skills and greetings that everyone who can use the soul may see."""
    spaces = [space for space in view.spaces if space.scopes == soul.scopes]
    anyone = replace(view.access, role=Role.MEMBER, person=None)
    view, sketch = View(anyone, spaces, is_bonded=False, soul=soul), sketch_of(soul)
    sketch.skills = [skill.model_dump() for skill in skills_in(view, soul).skills]
    plain = Memory.objects.filter(view.servable, space__in=spaces, subject=None)
    for slot in SLOTS.values():
        texts = plain.filter(layer=slot.layer).order_by("-id").values_list("content", flat=True)
        filling = first_passing(texts, methodcaller("startswith", slot.prefix), 1)
        sketch.memories += [{"content": text} for text in filling]
    return sketch


def interface_of(soul: Soul, own_url: str | None) -> tuple[str, str]:
    """Its address and A2A binding. We do not speak A2A, so ours is a binding of its own."""
    if own_url:
        return own_url, "JSONRPC"
    return f"{settings.PUBLIC_URL}/api/v1/souls/{soul.id}", f"{settings.PUBLIC_URL}/api/docs"
