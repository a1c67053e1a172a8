"""An event's item: one field, or a template such as {media_type}:{item_id} that joins several."""

import polars as pl

from stream_app.inputs.ids import ids
from stream_app.inputs.problems import Problems
from stream_app.inputs.raw import RawEvents
from stream_app.settings.source import Fields, template_parts


def item_ids(events: RawEvents, fields: Fields) -> tuple[pl.Series, Problems]:
    """Null where there is none, or where a template's field is empty."""
    if not fields.item_parts:
        return ids(events.column("item"), "item")
    pieces = []
    problems: Problems = {}
    for literal, field, _ in template_parts(fields.item or ""):
        pieces.append(pl.lit(literal))
        if field:
            piece, found = ids(events.other(field), "item")
            pieces.append(pl.lit(piece))
            problems = found | problems
    items, too_long = ids(pl.select(pl.concat_str(pieces)).to_series(), "item")
    return items, too_long | problems
