"""The changes of settings that an import can make, because the stored ratings hold all that they need."""

from msgspec.structs import replace

from stream_app.store.layout import Layout


def converted(exported: Layout, wanted: Layout) -> Layout:
    """The export's layout, with each part that an import can change as it is wanted."""
    scale = exported.scale
    if wanted.scale[: len(scale)] == scale:  # more levels on top leave the number of every stored level as it is
        scale = wanted.scale
    return replace(exported, scale=scale, shards=wanted.shards)
