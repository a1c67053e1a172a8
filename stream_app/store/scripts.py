"""The Lua scripts. Redis has no way to import, so a script that needs files of lua/lib is joined with them here."""

from pathlib import Path

FOLDER = Path(__file__).with_name("lua")

# In the order in which they build on each other
COUNTS = ("shard", "feeds", "counts")
VERSIONS = (*COUNTS, "entries", "histograms", "versions")
GROUPS = (*VERSIONS, "pages", "timeline", "exclusions", "groups")
RATINGS = (*GROUPS, "index", "reviews", "rows", "flush")
LIBRARIES = {
    "write_ratings": RATINGS,
    "erase_users": RATINGS,
    "retract_reviews": RATINGS,
    "recheck_items": RATINGS,
    "recheck_users": RATINGS,
    "write_exclusions": (*VERSIONS, "exclusions"),
    "write_items": VERSIONS,
    "write_products": VERSIONS,
    "retire_boards": COUNTS,
    "place_counts": COUNTS,
    "adopt_totals": COUNTS,
    "finish_batch": ("shard",),
    "drop_keys": ("shard",),
    "restore_fields": ("shard",),
    "recount": GROUPS,
    "scan_ratings": GROUPS,
}


def source_of(script: str) -> str:
    flags, _, body = (FOLDER / f"{script}.lua").read_text("utf-8").partition("\n")  # which must be the first line
    libraries = [(FOLDER / "lib" / f"{name}.lua").read_text("utf-8") for name in LIBRARIES.get(script, ())]
    return "\n".join([flags, *libraries, body])
