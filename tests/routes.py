"""Every route in the URL configuration, with a valid request for each of its methods."""

import re
from typing import NamedTuple, get_type_hints

from django.urls import URLResolver, get_resolver

METHODS = ["GET", "POST", "PATCH", "PUT", "DELETE"]
PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")


class Operation(NamedTuple):
    method: str
    route: str
    body: type | None
    query: type | None
    needs_key: bool
    answers: tuple = ()

    def __str__(self):
        return f"{self.method} {self.route}"

    @property
    def parameters(self):
        """(converter, name) for each part of the path that varies."""
        return PARAMETER.findall(self.route)

    def path(self, values):
        remaining = iter(values)
        return PARAMETER.sub(lambda _: next(remaining), self.route)

    def example(self):
        if self.body is None:
            return None
        schema = self.body.model_json_schema()
        body = example_of(schema, schema.get("$defs", {}))
        self.body.parse(body)  # A body that is refused outright would test nothing.
        return body


def is_page(route):
    """Pages take a login, not a key, and so have a walk of their own."""
    return route.startswith(("/console/", "/accounts/"))


def pages():
    return [route for route, _ in _routes(get_resolver(), "/") if is_page(route)]


def operations():
    routes = [(route, view) for route, view in _routes(get_resolver(), "/") if not is_page(route)]
    found = [operation for route, view in routes for operation in _operations(route, view)]
    return sorted(found, key=lambda operation: METHODS.index(operation.method))


def _routes(resolver, prefix):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from _routes(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), entry.callback


def _operations(route, view):
    view_class = getattr(view, "view_class", None)
    needs_key = bool(getattr(view_class, "authentication_classes", None))
    for method in METHODS:
        if handler := getattr(view_class, method.lower(), None) if view_class else view:
            hints = get_type_hints(handler)
            answers = tuple(getattr(handler, "answers", {}).values())
            yield Operation(
                method, route, hints.get("body"), hints.get("query"), needs_key, answers
            )


def example_of(schema, definitions):
    if "$ref" in schema:
        return example_of(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if choices := schema.get("examples") or schema.get("enum"):
        return choices[0]
    match schema.get("type"):
        case "object":
            required = schema.get("required", [])
            return {name: example_of(schema["properties"][name], definitions) for name in required}
        case "array":
            return [example_of(schema["items"], definitions)]
    return "some text that will do"
