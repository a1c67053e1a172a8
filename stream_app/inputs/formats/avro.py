"""Avro as Confluent's serializers frame it: a zero byte, the schema's id in four bytes, then the datum."""

import ssl
from base64 import b64encode
from http.client import HTTPException
from io import BytesIO
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import msgspec

from stream_app.errors import BadInput, Outage
from stream_app.inputs.formats.documents import check_size
from stream_app.inputs.problems import Invalid
from stream_app.inputs.raw import Event
from stream_app.limits import NESTING
from stream_app.settings.source import Registry

TIMEOUT = 3.0
SCHEMA_NOT_FOUND = 40403  # any other 404 may be a wrong URL, which is no fault of the record


class Reference(msgspec.Struct):
    subject: str
    version: int


class Answer(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[Reference] | None = None


class Avro:
    """Decodes framed values, fetching each schema once."""

    def __init__(self, registry: Registry) -> None:
        import fastavro  # only those who use Avro pay for the import

        self._read, self._parse = fastavro.schemaless_reader, fastavro.parse_schema
        self._registry = registry
        self._schemas: dict[int, Any] = {}
        self.unusable: dict[int, str] = {}  # why, by id; cleared with each batch, as a schema may yet appear
        try:
            self._tls = ssl.create_default_context(cafile=registry.ca_file)
        except OSError as error:
            raise BadInput(f"Cannot use input.registry.ca_file {registry.ca_file}: {error}") from None

    def record(self, data: bytes | None) -> Event:
        datum = self.datum(data)
        if type(datum) is not dict:
            raise Invalid("malformed", "the Avro value is not a record")
        return datum

    def datum(self, data: bytes | None) -> Any:
        if not data or data[0] != 0 or len(data) < 5:
            raise Invalid("malformed", "the value is not Avro with a schema registry's id; check input.format")
        check_size(data)
        id = int.from_bytes(data[1:5])
        schema = self._schemas.get(id) or self._load(id)
        try:
            return self._read(BytesIO(data[5:]), schema, None)
        except Exception:  # fastavro raises whatever the bytes lead it to
            raise Invalid("malformed", f"the value does not fit its Avro schema, id {id}") from None

    def _load(self, id: int) -> Any:
        if id not in self.unusable:
            try:
                named: dict[str, Any] = {}
                schema = self._fetch(f"schemas/ids/{id}", named, set())
                _check_bounded(schema, named, 0)
                self._schemas[id] = schema
                return schema
            except Invalid as error:
                self.unusable[id] = f"schema {id} {error}"
        raise Invalid("malformed", self.unusable[id])

    def _fetch(self, path: str, named: dict[str, Any], seen: set[str]) -> Any:
        """A parsed schema. The types that it refers to go into `named` first."""
        seen.add(path)
        answer = self._get(path)
        if answer.schema_type not in (None, "AVRO"):
            raise Invalid("malformed", f"is {answer.schema_type}, not Avro")
        for reference in answer.references or ():
            referred = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
            if referred not in seen:
                self._fetch(referred, named, seen)
        try:
            return self._parse(msgspec.json.decode(answer.schema), named)
        except Exception:
            raise Invalid("malformed", "is not a valid Avro schema") from None

    def _get(self, path: str) -> Answer:
        registry = self._registry
        request = Request(f"{str(registry.url).rstrip('/')}/{path}")
        if registry.username:
            secret = b64encode(f"{registry.username}:{registry.password or ''}".encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        try:
            with urlopen(request, timeout=TIMEOUT, context=self._tls) as response:
                return msgspec.json.decode(response.read(), type=Answer)
        except (OSError, HTTPException, ValueError) as error:
            if isinstance(error, HTTPError) and _error_code(error) == SCHEMA_NOT_FOUND:
                raise Invalid("malformed", "is not in the registry; check input.registry.url") from None
            raise Outage(f"Cannot use the schema registry at {registry.url}: {error}. Check input.registry.") from None


def _error_code(error: HTTPError) -> object:
    try:
        with error:
            return msgspec.json.decode(error.read(), type=dict).get("error_code")
    except (OSError, HTTPException, ValueError):
        return None


def _check_bounded(schema: Any, named: dict[str, Any], depth: int) -> bool:
    """Refuse a schema under which a few bytes could mean endless work. Returns whether its values take up bytes."""
    if depth > NESTING:
        raise Invalid("too_large", f"is recursive or nests deeper than {NESTING} levels")
    if isinstance(schema, str):
        return _check_bounded(named[schema], named, depth) if schema in named else schema != "null"
    if isinstance(schema, list):
        for branch in schema:
            _check_bounded(branch, named, depth)
    elif "fields" in schema:
        return any([_check_bounded(field["type"], named, depth + 1) for field in schema["fields"]])  # noqa: C419
    elif "values" in schema:
        _check_bounded(schema["values"], named, depth + 1)
    elif "items" in schema and not _check_bounded(schema["items"], named, depth + 1):
        raise Invalid("too_large", "has an array of values that hold nothing")
    return isinstance(schema, list) or (schema["type"] != "null" and schema.get("size") != 0)
