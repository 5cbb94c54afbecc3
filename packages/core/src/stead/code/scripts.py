"""Named scripts. Each is a record, so it stays as it was when it was registered."""

import builtins
import hashlib
import json
import re
from datetime import datetime
from pathlib import Path

from stead.code.sources import (
    LANGUAGES,
    MAX_SOURCE,
    Language,
    language_of,
    read_source,
    syntax_fault,
)
from stead.home import StrPath
from stead.limits import check_arguments, check_choice, check_text
from stead.records.records import Records
from stead_sdk import InvalidInput, NotFound, Record
from stead_sdk.data import Data, Json

KIND = "code.script"
PREFIX = "script."
MAX_SCRIPTS = 200
MAX_SCHEMA = 20_000


class Script(Data):
    """A registered script."""

    name: str
    description: str
    language: Language
    source: str
    parameters: Json
    """The JSON schema of its `args`."""
    read_only: bool
    """It can call only tools that read."""
    digest: str
    """Of all that decides what it does. An approval or a grant made from one holds for no other."""
    registered: datetime


class Scripts:
    """A profile's named scripts, which `Code` offers as the tools `script.NAME`.

    Args:
        records: A runtime's `records`.
    """

    def __init__(self, records: Records) -> None:
        self._records = records

    def list(self) -> builtins.list[Script]:
        """List the scripts, by name."""
        return [_read(record) for record in self._records.list(KIND)]

    def get(self, name: str) -> Script:
        """Return one, with its source."""
        return _read(self._live(name))

    def add(
        self,
        name: str,
        source: str,
        *,
        language: Language = "python",
        description: str = "",
        parameters: Json | None = None,
        read_only: bool = False,
    ) -> Script:
        """Register a script, in place of any of that name.

        Args:
            name: Up to 64 lower-case letters, digits, - and _.
            source: Its code, which finds its arguments in `args`.
            language: `python`, `javascript` or `typescript`.
            description: What the model is told of it.
            parameters: A JSON schema for its arguments. By default it takes any.
            read_only: It may call only tools that read, and can then fill a dynamic fragment.
        """
        data = {
            "description": check_text(description, "A script's description", 1000),
            "language": language,
            "source": _check_source(source, language),
            "parameters": _check_schema({} if parameters is None else parameters),
            "read_only": bool(read_only),
        }
        if self._records._clean(data) != data:
            raise _invalid("The script holds one of the profile's secrets, which are never stored.")
        record = self._records.get(KIND, _check_name(name))
        if (record is None or record.trashed) and len(self._records.list(KIND)) >= MAX_SCRIPTS:
            message = f"A profile holds at most {MAX_SCRIPTS} scripts."
            raise InvalidInput(message, code="too_large", next_step="Remove one first.")
        if record is None or record.data != data or record.trashed:
            record = self._write(name, data, record)
        return _read(record)

    def add_file(
        self,
        name: str,
        path: StrPath,
        *,
        language: Language | None = None,
        description: str = "",
        parameters: Json | None = None,
        read_only: bool = False,
    ) -> Script:
        """Register what a file holds now. Its suffix gives the language."""
        return self.add(
            name,
            read_source(path),
            language=language or language_of(Path(path)),
            description=description,
            parameters=parameters,
            read_only=read_only,
        )

    def remove(self, name: str) -> Script:
        """Stop offering a script. Its history stays."""
        return _read(self._records.trash(KIND, name, revision=self._live(name).revision))

    def _write(self, name: str, data: Json, record: Record | None) -> Record:
        if record is not None and record.trashed:
            record = self._records.restore(KIND, name, revision=record.revision)
        return self._records.write(KIND, name, data, revision=record.revision if record else 0)

    def _live(self, name: str) -> Record:
        if (record := self._records.get(KIND, name)) is None or record.trashed:
            message, next_step = f"There is no script {name!r}.", "List the scripts, or add it."
            raise NotFound(message, code="script_not_found", next_step=next_step)
        return record


def _read(record: Record) -> Script:
    fixed = {key: value for key, value in record.data.items() if key != "description"}
    digest = hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()
    return Script(name=record.id, digest=f"sha256:{digest}", registered=record.time, **record.data)


def _check_name(name: str) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name)):
        raise _invalid(
            f"{name!r:.80} is not a name of up to 64 lower-case letters, digits, - and _."
        )
    return name


def _check_source(source: str, language: Language) -> str:
    check_choice("language", language or "", LANGUAGES)
    if not check_text(source, "The script", MAX_SOURCE).strip():
        raise _invalid("The script is empty.")
    if language == "python" and (fault := syntax_fault(source)):
        raise _invalid(f"Line {fault[0]} of the script is not valid Python: {fault[1]}.")
    return source


def _check_schema(given: Json) -> Json:
    if not (schema := check_arguments(given, "The script's parameters")):
        return schema
    import jsonschema

    check_text(json.dumps(schema), "The schema of the parameters", MAX_SCHEMA)
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise _invalid(f"The parameters are not a JSON schema: {error.message[:300]}.") from None
    if schema.get("type", "object") != "object" or not {"type", "properties"} & schema.keys():
        example = '{"properties": {"day": {"type": "string"}}}'
        raise _invalid(f"The parameters must be the schema of an object, such as {example}.")
    return schema


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_script", next_step="Correct it, and add it again.")
