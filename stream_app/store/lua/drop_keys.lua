#!lua flags=allow-oom
-- Deletes keys of the shard.
--
-- ARGV[4…] the keys
-- Reply    how many there were; nil if fenced

if not pass_fence() then return end

return call('UNLINK', unpack(ARGV, 4))
