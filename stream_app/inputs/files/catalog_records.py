"""A catalogue's file as records for its topic."""

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.catalog import CatalogMapper
from stream_app.inputs.files.catalog import CatalogFile
from stream_app.inputs.formats.documents import json_objects
from stream_app.inputs.raw import from_objects
from stream_app.settings import Settings

CHUNK = 10_000
SETTINGS = {  # that decide each column of the products
    "item": "catalog.fields.item",
    "parent": "catalog.fields.parent",
    "title": "catalog.fields.title",
    "listed": "catalog.filter",
    "boards": "catalog.split",
}


def catalog_records(found: CatalogFile, workers: Settings) -> list[tuple[bytes | None, bytes]]:
    """Each item and its row, of a file read `with_records`. Stops unless the workers would read them as we did."""
    mapper = CatalogMapper(workers)
    for products in found.products.iter_slices(CHUNK):
        objects, problems = json_objects(products["record"].to_list())
        theirs, problems = mapper.products(from_objects(objects, mapper.layouts, problems), products["item"])
        for row, problem in problems.items():
            raise BadInput(f"The workers would reject {products['item'][row]} of {found.name}: {problem.message}.")
        for name, setting in SETTINGS.items():
            for item in products["item"].filter(products[name].ne_missing(theirs[name])).head(1):
                raise BadInput(
                    f"The workers would read {item} of {found.name} otherwise than these options say. "
                    f"Set {setting} to match, here and for the workers."
                )
    return found.products.select(pl.col("item").cast(pl.Binary), "record").rows()
