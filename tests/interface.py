"""All that others' code can depend on: routes, MCP tools, commands and settings.

To renew the snapshot at a release:

    python -m tests.interface > tests/released_interface.json
"""

import json
import os
import re

import django

_AT_LEAST = {"minimum": "", "exclusiveMinimum": "", "minLength": "len", "minItems": "len"}
_AT_MOST = {"maximum": "", "exclusiveMaximum": "", "maxLength": "len", "maxItems": "len"}
_BOUND = re.compile(r"(.*)([<>])=([-\d.e]+)")
_FIELD = re.compile(r"[^:=<>~#]*")


class Surface:
    """What one route, tool or command takes, what of that it needs, and what it gives."""

    def __init__(self, definitions=None):
        self._definitions = definitions or {}
        self.takes, self.needs, self.gives = set(), set(), set()

    def take(self, path, schema, *, is_required=False):
        self.needs.update([path] * is_required)
        for at, forms in self._walk(path, schema):
            self.takes.add(at)
            for form in forms:
                choices = form.get("enum", [form["const"]] if "const" in form else [])
                self.takes.update([f"{at}={c}" for c in choices] or [f"{at}:{_type(form)}"])
                self.needs.update(f"{at}.{name}" for name in form.get("required", []))
                self.needs.update([f"{at}~{form.get('pattern')}"] * ("pattern" in form))
                for bounds, sign in [(_AT_LEAST, ">="), (_AT_MOST, "<=")]:
                    found = bounds.keys() & form.keys()
                    self.needs.update(f"{at}#{bounds[key]}{sign}{form[key]}" for key in found)

    def give(self, path, schema):
        for at, forms in self._walk(path, schema):
            self.gives.add(f"{at}:{'|'.join(sorted(set(map(_type, forms))))}")

    def _walk(self, path, schema, within=()):
        forms = list(self._forms(schema))
        yield path, forms
        for form in forms:
            if not any(form is outer for outer in within):
                inner = {f".{name}": part for name, part in form.get("properties", {}).items()}
                inner |= {"[]": form.get("items"), ".*": form.get("additionalProperties")}
                for step, part in inner.items():
                    if isinstance(part, dict):
                        yield from self._walk(path + step, part, (*within, form))

    def _forms(self, schema):
        if "$ref" in schema:
            yield from self._forms(self._definitions.get(schema["$ref"].rpartition("/")[2], {}))
        elif options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            for option in options:
                yield from self._forms(option)
        else:
            yield schema

    def compact(self):
        # A bare field is implied by its types or choices.
        implied = {_FIELD.match(word)[0] for word in self.takes if not _FIELD.fullmatch(word)}
        parts = {"takes": self.takes - implied, "needs": self.needs, "gives": self.gives}
        return {name: sorted(words) for name, words in parts.items() if words}


def _type(form):
    return str(form.get("type", "any"))


def of_routes(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            surface = Surface(document["components"]["schemas"])
            for given in operation.get("parameters", []):
                if given["in"] != "path":
                    is_required = given.get("required", False)
                    surface.take(f"?{given['name']}", given["schema"], is_required=is_required)
            for media, body in operation.get("requestBody", {}).get("content", {}).items():
                surface.take("form" if "form" in media else "body", body["schema"])
            for status, answer in operation["responses"].items():
                surface.gives.add(status)
                for body in answer.get("content", {}).values() if status.isdigit() else []:
                    surface.give(status, body["schema"])
            yield f"{method.upper()} {re.sub('{.*?}', '{}', path)}", surface


def of_tools(tools):
    for name, schema in tools.items():
        surface = Surface()
        surface.take("arguments", schema)
        yield f"tool {name}", surface


def of_commands(command, name="soulkeep"):
    surface = Surface()
    arguments = [given for given in command.params if given.param_type_name == "argument"]
    for given in command.params:
        spellings = [*given.opts, *given.secondary_opts]
        if given in arguments:
            spellings = [f"argument{arguments.index(given) + 1}"]
        is_many = given.multiple or given.nargs == -1
        forms = ["flag"] if getattr(given, "is_flag", False) else ["one", *["many"] * is_many]
        for spelling in spellings:
            choices = [f"{spelling}={choice}" for choice in getattr(given.type, "choices", [])]
            surface.takes.update(choices or [f"{spelling}:{form}" for form in forms])
        surface.takes.update([f"${given.envvar}"] * bool(given.envvar))
        surface.needs.update(spellings[:1] * given.required)
    yield name, surface
    for word, inner in getattr(command, "commands", {}).items():
        yield from of_commands(inner, f"{name} {word}")


def current():
    # Late, because as a script this sets Django up first.
    from drf_spectacular.generators import SchemaGenerator

    from soulkeep.cli import tree
    from soulkeep.environment import Limits, Options, Servers
    from soulkeep.mcp.readings import PROMPTS, RESOURCES
    from soulkeep.mcp.tools import TOOLS

    readings, settings = Surface(), Surface()
    readings.gives = {*PROMPTS, *RESOURCES}
    for section in (Limits, Options, Servers):
        prefix = section.model_config["env_prefix"]
        settings.takes |= {f"{prefix}{name}".upper() for name in section.model_fields}
    surfaces = [
        *of_routes(SchemaGenerator().get_schema(public=True)),
        *of_tools({name: tool.schema for name, tool in TOOLS.items()}),
        *of_commands(tree.build(*tree.ENTRIES)),
        ("MCP prompts and resources", readings),
        ("settings", settings),
    ]
    return {name: surface.compact() for name, surface in surfaces}


def breaks(released, now):
    """How code that was written for `released` could fail `now`."""
    for name, old in released.items():
        if (new := now.get(name)) is None:
            yield f"{name} has gone"
            continue
        for verb in ("takes", "gives"):
            for lost in sorted(set(old.get(verb, [])) - set(new.get(verb, []))):
                yield f"{name} no longer {verb} {lost}"
        fields = {_FIELD.match(word)[0] for word in old.get("takes", [])}
        for need in sorted(set(new.get("needs", [])) - set(old.get("needs", []))):
            if _binds_old_callers(need, fields) and not _is_looser(need, old.get("needs", [])):
                yield f"{name} now needs {need}"


def _binds_old_callers(need, old_fields):
    """A new optional field may have any rules of its own."""
    field = _FIELD.match(need)[0]
    if field != need:
        return field in old_fields
    parent = field.rpartition(".")[0]
    return parent in {*old_fields, "", "body"}


def _is_looser(need, old_needs):
    if not (new := _BOUND.fullmatch(need)):
        return False
    bounds = filter(None, map(_BOUND.fullmatch, old_needs))
    return any(
        old.group(1, 2) == new.group(1, 2) and (float(new[3]) > float(old[3])) == (new[2] == "<")
        for old in bounds
    )


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "soulkeep.settings"
    django.setup()
    lines = (
        f"{json.dumps(name)}:{json.dumps(surface, separators=(',', ':'))}"
        for name, surface in sorted(current().items())
    )
    print("{\n" + ",\n".join(lines) + "\n}")  # noqa: T201
