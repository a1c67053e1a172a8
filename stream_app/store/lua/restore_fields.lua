#!lua
-- Sets fields of one of the shard's hashes.
--
-- ARGV[4]  the key
-- ARGV[5]  a field, its value, the next field, and so on
-- Reply    1; nil if fenced

if not pass_fence() then return end

in_runs('HSET', ARGV[4], cmsgpack.unpack(ARGV[5]))
return 1
