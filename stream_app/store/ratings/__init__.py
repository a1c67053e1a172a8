"""From the table of changes to a shard: `packing` makes versions, `calls` lays them out, `shard_writer` sends them."""
