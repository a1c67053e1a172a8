"""Keys and values whose schema lies in a registry. The schema's id comes first in them, or in a header."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from stream_app.errors import BadInput, Outage
from stream_app.inputs.formats import Record
from stream_app.inputs.formats.documents import FRAME_BYTES, check_size, parse
from stream_app.inputs.problems import Invalid
from stream_app.inputs.raw import Event
from stream_app.settings import source

if TYPE_CHECKING:  # Confluent's client, Avro and Protobuf are slow to import, so only those who use them do
    from confluent_kafka.schema_registry import Schema

TIMEOUT = 3.0
GUID_FRAME_BYTES = 17  # a one, then the schema's GUID
LAST_ID = 2**31 - 1
NOT_FOUND = (40401, 40402, 40403)  # a subject, a version, a schema. Any other 404 may be a wrong URL.


class Reader(NamedTuple):
    """Reads what was written with one schema."""

    format: str  # as input.format names it
    read: Callable[[bytes], Any]


def framed_value(record: Record) -> bytes | None:
    """The value with its schema's id before it, wherever the record has that. None if it names no schema."""
    return _framed(record.value, record, "__value_schema_id")


def framed_key(record: Record) -> bytes | None:
    return _framed(record.key, record, "__key_schema_id")


def _framed(data: bytes | None, record: Record, header: str) -> bytes | None:
    if data is None:
        return None
    if record.headers and (frame := dict(record.headers).get(header)):
        return frame + data
    return data if data[:1] == b"\0" else None


class Registry:
    """Decodes framed keys and values, fetching each schema once."""

    def __init__(self, settings: source.Registry) -> None:
        from confluent_kafka.schema_registry import SchemaRegistryClient

        self._url = settings.url
        self._readers: dict[bytes, Reader] = {}  # by frame
        self.unusable: dict[bytes, str] = {}  # why, by frame; cleared with each batch, as a schema may yet appear
        try:
            self._client = SchemaRegistryClient(_client_settings(settings))
        except OSError as error:
            raise BadInput(f"Cannot use input.registry.ca_file {settings.ca_file}: {error}") from None

    def record(self, framed: bytes, format: str | None = None) -> Event:
        """A value that must be a record, and in this format if one is given."""
        reader, payload = self._opened(framed)
        if format and reader.format != format:
            raise Invalid("malformed", f"the value's schema is not {format}")
        datum = reader.read(payload)
        if type(datum) is not dict:
            raise Invalid("malformed", "the value is not a record with fields")
        return datum

    def datum(self, framed: bytes) -> Any:
        reader, payload = self._opened(framed)
        return reader.read(payload)

    def format_of(self, framed: bytes) -> str:
        return self._opened(framed)[0].format

    def _opened(self, framed: bytes) -> tuple[Reader, bytes]:
        check_size(framed)
        size = GUID_FRAME_BYTES if framed[0] else FRAME_BYTES
        frame = framed[:size]
        return self._readers.get(frame) or self._load(frame), framed[size:]

    def _load(self, frame: bytes) -> Reader:
        if frame not in self.unusable:
            id = _schema_id(frame)
            try:
                self._readers[frame] = self._reader(id)
                return self._readers[frame]
            except Invalid as error:
                self.unusable[frame] = f"schema {id} {error}"
        raise Invalid("malformed", self.unusable[frame])

    def _reader(self, id: int | str) -> Reader:
        schema = self._schema(id)
        if schema.schema_type == "JSON":
            return Reader("json", parse)
        if schema.schema_type == "PROTOBUF":
            from stream_app.inputs.formats import protobuf

            # Asked for again, compiled. Some registries refuse that form for other schemas.
            schema = self._schema(id, "serialized")
            return Reader("protobuf", protobuf.reader(str(schema.schema_str), self._references(schema, "serialized")))
        from stream_app.inputs.formats import avro

        return Reader("avro", avro.reader(str(schema.schema_str), self._references(schema)))

    def _schema(self, id: int | str, form: str | None = None) -> Schema:
        missing = "is not in the registry; check input.registry.url"
        if isinstance(id, int) and id > LAST_ID:  # which the registry answers as it would a wrong URL
            raise Invalid("malformed", missing)
        # The client would answer from its cache, whatever form is asked for, and even if that holds nonsense.
        self._client.clear_caches()  # type: ignore[no-untyped-call]
        try:
            with self._asking(missing):
                fetch: Any = self._client.get_schema if isinstance(id, int) else self._client.get_schema_by_guid
                schema: Schema = fetch(id, fmt=form)
                if schema.schema_str is None:
                    raise ValueError("its answer holds no schema")
                return schema
        except Outage as outage:
            if isinstance(id, str) and getattr(outage.__cause__, "http_status_code", None) == 404:
                # An older registry knows no GUIDs. Unlike a wrong URL, it says of an unused id that it is missing.
                self._schema(LAST_ID)
            raise

    def _references(self, schema: Schema, form: str | None = None) -> dict[str, str]:
        """The schemas that this one needs, by name, each after those that it needs itself."""
        found: dict[str, str] = {}
        seen = set()

        def visit(referrer: Schema) -> None:
            for reference in referrer.references or ():
                if (place := (str(reference.subject), cast(int, reference.version))) not in seen:
                    seen.add(place)
                    with self._asking("refers to a schema that is not in the registry"):
                        referred = self._client.get_version(*place, deleted=True, fmt=form).schema
                    visit(referred)
                    found[str(reference.name)] = str(referred.schema_str)

        visit(schema)
        return found

    @contextmanager
    def _asking(self, missing: str) -> Iterator[None]:
        """Only the registry's own word that it lacks something makes a record bad. Anything else is an outage."""
        try:
            yield
        except Exception as error:  # the client lets through whatever its HTTP library or a strange answer raises
            if getattr(error, "error_code", None) in NOT_FOUND:
                raise Invalid("malformed", missing) from None
            cause = str(error)[:200]
            raise Outage(f"Cannot use the schema registry at {self._url}: {cause}. Check input.registry.") from error


def _client_settings(settings: source.Registry) -> dict[str, Any]:
    system = ssl.get_default_verify_paths()  # left to itself, the client would not trust the system's authorities
    chosen = {
        "url": settings.url,
        "timeout": TIMEOUT,
        "max.retries": 0,  # the worker retries, and says meanwhile that it is not ready
        "ssl.ca.location": settings.ca_file or system.cafile or system.capath,
    }
    if settings.username:
        chosen["basic.auth.user.info"] = f"{settings.username}:{settings.password or ''}"
    return chosen


def _schema_id(frame: bytes) -> int | str:
    """A number or a GUID."""
    from confluent_kafka.schema_registry.serde import SchemaId

    named = SchemaId("")
    try:
        named.from_bytes(BytesIO(frame))
    except Exception:  # too short, or of another kind
        raise Invalid("malformed", "the schema's id is not as Confluent's serializers write it") from None
    return str(named.guid) if named.id is None else named.id
