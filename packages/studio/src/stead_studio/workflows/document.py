"""A workflow as people write it, and the JSON Schema of that."""

from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import CoreRef, GenerateJsonSchema

from stead_sdk.data import Json
from stead_studio.workflows.fields import Budget, Names, Parallel, Part
from stead_studio.workflows.nodes import BY_ID, Node
from stead_studio.workflows.triggers.definitions import MAX_TRIGGERS, Trigger

NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"


class Document(Part):
    """A Stead workflow. A template is a value in which `${{ ... }}` holds a CEL expression."""

    schema_url: str | None = Field(default=None, alias="$schema")
    """For editors."""
    name: str = Field(pattern=NAME)
    description: str = Field(default="", max_length=2000)
    input: Json | None = None
    """The JSON Schema of an object. The defaults of its properties are filled in."""
    nodes: Annotated[dict[str, Node], BY_ID]
    """By id."""
    output: Any = None
    """A template. The default is each completed node's result, by id."""
    tools: Names | None = None
    """All that its agents and scripts may call, with `*` for anything. The default is all."""
    model: str | None = None
    """The default for its agents, as `provider:name`."""
    budget: Budget | None = None
    """For one whole run."""
    parallel: Parallel = 8
    """How many nodes may be in a model or a tool at once."""
    triggers: tuple[Trigger, ...] = Field(default=(), max_length=MAX_TRIGGERS)
    enabled: bool = Field(default=True, strict=True)
    """If false, its triggers start nothing."""


def published_schema() -> Json:
    """Make the schema that editors check a file against."""
    made = Document.model_json_schema(schema_generator=_Brief)
    return {"$schema": _Brief.schema_dialect, **made, "title": "Stead workflow"}


class _Brief(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> Json:
        """Null only says what leaving the key out does."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Json:
        if schema.get("default") in (None, ()):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def tagged_union_schema(self, schema: Any) -> Json:
        """The kinds of node are listed once, and not at each place that takes one."""
        made = super().tagged_union_schema(schema)
        if schema.get("custom_error_type") != "kind":
            return made
        defined, reference = self.get_cache_defs_ref_schema(CoreRef("Node"))
        self.definitions[defined] = made
        return reference
