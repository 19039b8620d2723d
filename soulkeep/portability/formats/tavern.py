"""TavernAI's Character Card V2, as JSON or inside a PNG."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from typing import Any, Literal

from pydantic import model_validator

from memory.models import PROCEDURAL, SEMANTIC
from soulkeep.lib.errors import Invalid
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.formats.shapes import FileShape, as_text, parse_json
from soulkeep.portability.formats.sketch import Sketch, Slot

PNG_MARK = b"\x89PNG"
KEYWORD = "chara"
MOST_PIXELS = 40_000_000
SLOTS = {
    "first_mes": Slot("Default greeting:\n", PROCEDURAL, 7),
    "mes_example": Slot("Example conversations:\n", PROCEDURAL, 6),
    "scenario": Slot("Character scenario:\n", SEMANTIC, 6),
    "creator": Slot("Created by: ", SEMANTIC, 4),
    "character_version": Slot("Character version: ", SEMANTIC, 3),
    "extensions": Slot("Character extensions: ", SEMANTIC, 4),
}


class Character(FileShape):
    name: str
    description: str = ""
    personality: str = ""
    creator_notes: str = ""
    tags: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _null_means_omitted(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class Card(FileShape):
    spec: Literal["chara_card_v2"]
    data: Character


def read_card(tree: object) -> Sketch:
    character = Card.read(tree, "The card").data
    others = {name: value for name, value in (character.model_extra or {}).items() if value}
    sketch = Sketch(
        name=character.name,
        archetype=character.creator_notes,
        values=character.tags,
        persona="\n\n".join(filter(None, [character.description, character.personality])),
        memories=[
            slot.holding(as_text(others[name])) for name, slot in SLOTS.items() if name in others
        ],
    )
    if unread := sorted(others.keys() - SLOTS.keys()):
        sketch.warnings.append(f"Fields that a soul has no place for: {', '.join(unread)[:300]}.")
    return sketch


def write_card(sketch: Sketch) -> Json:
    data: Json = {name: sketch.text_in(slot) for name, slot in SLOTS.items()}
    extensions, data["extensions"] = data["extensions"], {}
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(extensions), dict):
            data["extensions"] = parsed
    data = {
        "name": sketch.name,
        "description": sketch.persona,
        "personality": "",
        "tags": sketch.values,
        "creator_notes": sketch.archetype,
        **data,
        "character_version": data["character_version"] or "1.0",
        **{"system_prompt": "", "post_history_instructions": "", "alternate_greetings": []},
    }
    return {"spec": "chara_card_v2", "spec_version": "2.0", "data": data}


def read_png(content: bytes) -> Sketch:
    from PIL import PngImagePlugin  # Slow to import, and seldom needed.

    try:
        image = PngImagePlugin.PngImageFile(BytesIO(content))
        # A card may follow the picture, which must then be decoded to reach it.
        is_small = image.width * image.height <= MOST_PIXELS
        text = image.info.get(KEYWORD) or (is_small and image.text.get(KEYWORD))
        card = b64decode(text or "")
    except (OSError, SyntaxError, ValueError):
        raise Invalid.field("file", "Is a damaged PNG, or was only partly copied.") from None
    if not card:
        raise Invalid.field("file", "Is a PNG with no character card in it.")
    return read_card(parse_json(card, "The card"))


def write_png(sketch: Sketch) -> bytes:
    """A soul has no portrait, so the picture is a colour of its own."""
    from PIL import Image, PngImagePlugin

    text, written = PngImagePlugin.PngInfo(), BytesIO()
    text.add_text(KEYWORD, b64encode(encoded(write_card(sketch))).decode())
    colour = tuple(sha256(sketch.did.encode()).digest()[:3])
    Image.new("RGB", (400, 600), colour).save(written, "PNG", pnginfo=text)
    return written.getvalue()
