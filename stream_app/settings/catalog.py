"""Settings that say how to read the product catalogue."""

from stream_app.settings.section import Name, Section
from stream_app.settings.source import Fields, Filter, Format, Registry


class CatalogFields(Section, frozen=True):
    """Where each lies in a record. The item and the title are otherwise looked for under their usual names."""

    item: Name | None = None
    title: str | None = None
    parent: str | None = None

    def __post_init__(self) -> None:
        Fields(item=self.item)  # which checks a template


class Catalog(Section, frozen=True):
    topic: Name | None = None
    format: Format = "json"
    fields: CatalogFields = CatalogFields()
    split: dict[Name, Name] = {}  # noqa: RUF012 (msgspec copies it)
    filter: Filter = {}  # noqa: RUF012
    registry: Registry | None = None  # by default that of the ratings
