#!lua
-- A batch's last call on a shard: moves its offsets and adds its tallies. The fence refuses a repeat.
--
-- ARGV[4]  each "topic:partition" with its next offset
-- ARGV[5]  each tally with what to add
-- Reply    1; nil if fenced

if not pass_fence() then return end

for partition, offset in pairs(cmsgpack.unpack(ARGV[4])) do
  local stored = tonumber((call('HGET', prefix .. 'offsets', partition))) or -1
  if offset > stored then call('HSET', prefix .. 'offsets', partition, string.format('%.0f', offset)) end
  call('HDEL', prefix .. 'held', partition)
end
for name, number in pairs(cmsgpack.unpack(ARGV[5])) do call('HINCRBY', prefix .. 'tallies', name, number) end
return 1
