#!lua flags=allow-oom
-- Pauses ingest on a shard, or extends the pause. A partition may still reach the offset given for it.
--
-- KEYS[1]  the shard's hold
-- ARGV     milliseconds to hold it, then pairs of "topic:partition" and offset

redis.call('HSET', KEYS[1], '', '')
for i = 2, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
