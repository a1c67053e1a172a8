#!lua flags=no-writes
-- Reads a shard's offsets at one instant.
--
-- KEYS     the shard's offsets, and its slices' where they differ
-- Reply    the two hashes

return { redis.call('HGETALL', KEYS[1]), redis.call('HGETALL', KEYS[2]) }
