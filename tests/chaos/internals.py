"""All that the chaos run knows of private keys and scripts. A new storage format changes only this file."""

import shutil
from pathlib import Path

import stream_app

OFFSET_CHECK = "if lowest ~= start or highest ~= start then return lowest end"


def counted_once(redis):
    """Whether the first slice of shard 0 has counted as many records as its offsets say, at this instant."""
    shard = redis.shards[0]
    with redis() as client, client.pipeline() as transaction:
        transaction.hget(shard.tallies, "records").hgetall(shard.offsets).hgetall(shard.ahead)
        records, offsets, ahead = transaction.execute()
    return int(records or 0) == sum(int(slices.split(b",")[0]) for slices in (offsets | ahead).values())


def switch_off_the_offset_check(folder):
    """Workers run in this folder, so they import the copy."""
    script = Path(shutil.copytree(Path(stream_app.__file__).parent, folder / "stream_app"), "store/lua/apply.lua")
    assert OFFSET_CHECK in script.read_text()
    script.write_text(script.read_text().replace(OFFSET_CHECK, ""))
