"""A brief: what an org tells a soul about remembering. No database."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, model_validator

from soulkeep.lib.schemas import Input, Label, Text

MOST_FIELDS = 50


def _field_name(name: str) -> str:
    if ":" in name:  # A value is kept as "name: value".
        raise ValueError("Must not have a colon")
    if len(name) > 64:
        raise ValueError("Must be at most 64 characters")
    return name


FieldName = Annotated[Label, AfterValidator(_field_name), Field(examples=["seats"])]
# All of a brief goes into each prompt that reads a conversation.
Guidance = Annotated[Text, Field(max_length=2000)]


class OwnField(Input):
    name: FieldName
    description: Annotated[Text, Field(max_length=300)] = Field(
        "", description="What it holds, for whoever fills it."
    )
    of_company: StrictBool = Field(False, description="One value for all of a company's people.")
    former_names: Annotated[list[FieldName], Field(max_length=10)] = Field(
        [], description="Values that were set under these names are this field's."
    )

    @property
    def keys(self) -> list[str]:
        """All that it answers to."""
        return [name.casefold() for name in (self.name, *self.former_names)]

    def in_place_of(self, old: "OwnField") -> Self:
        """With the old one's names as its former ones, so that it keeps the values."""
        names = [n for n in (old.name, *old.former_names) if n.casefold() != self.name.casefold()]
        return self.parse(self.model_dump() | {"former_names": names})


class Brief(Input):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "worth_remembering": "What they bought, and what went wrong.",
                    "never_keep": "Anything about health.",
                    "fields": [{"name": "seats", "of_company": True}, {"name": "language"}],
                }
            ]
        }
    )

    worth_remembering: Guidance = ""
    never_keep: Guidance = ""
    fields: Annotated[list[OwnField], Field(max_length=MOST_FIELDS)] = []

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        keys = [key for field in self.fields for key in field.keys]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise ValueError(f"The name `{repeated}` is given twice, as a name or a former name")
        return self

    @property
    def is_empty(self) -> bool:
        return not (self.worth_remembering or self.never_keep or self.fields)

    def field_named(self, name: str) -> OwnField | None:
        return next((field for field in self.fields if name.casefold() in field.keys), None)
