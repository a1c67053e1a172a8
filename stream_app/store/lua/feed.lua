#!lua flags=allow-oom
-- Reads one of a shard's streams, and drops what the ranker has read. A repeat gives the same entries.
--
-- KEYS     the stream, the id of its last entry
-- ARGV     the id of the last entry read, or '' to skip to the end; the most entries to return
-- Reply    the id of the last entry, and the entries. Each entry's field is the id of the one before it.

local head = redis.call('GET', KEYS[2]) or '0-0'
local cursor = ARGV[1] == '' and head or ARGV[1]
redis.call('XTRIM', KEYS[1], 'MINID', cursor)
return { head, redis.call('XRANGE', KEYS[1], '(' .. cursor, '+', 'COUNT', ARGV[2]) }
