"""All that the chaos run knows of private keys and scripts. A new storage format changes only this file."""

import shutil
from pathlib import Path

import stream_app

FENCE_CHECK = "if stored[i] ~= expected[i] then return false end"


def counted_once(redis):
    """Whether shard 0 has tallied as many records as its offsets say, at this instant."""
    shard = redis.shards[0]
    with redis() as client, client.pipeline() as transaction:
        records, offsets = transaction.hget(shard.tallies, "records").hvals(shard.offsets).execute()
    return int(records or 0) == sum(map(int, offsets))


def switch_off_the_fences(folder):
    """Workers run in this folder, so they import the copy."""
    script = Path(shutil.copytree(Path(stream_app.__file__).parent, folder / "stream_app"), "store/lua/lib/shard.lua")
    assert FENCE_CHECK in script.read_text()
    script.write_text(script.read_text().replace(FENCE_CHECK, ""))
