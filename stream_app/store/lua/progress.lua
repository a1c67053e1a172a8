#!lua flags=no-writes
-- Reads a shard's offsets and tallies at one instant.
--
-- KEYS     the shard's offsets, its tallies
-- Reply    the two hashes

return { redis.call('HGETALL', KEYS[1]), redis.call('HGETALL', KEYS[2]) }
