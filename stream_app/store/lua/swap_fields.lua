#!lua
-- Changes fields of a hash, each only if it still has the value that was read. A repeat changes nothing.
--
-- KEYS[1]  the hash
-- ARGV     for each field its name, the value that was read, and the new one or '' to delete it

for i = 1, #ARGV, 3 do
  local field, old, new = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if redis.call('HGET', KEYS[1], field) == old then
    if new == '' then redis.call('HDEL', KEYS[1], field) else redis.call('HSET', KEYS[1], field, new) end
  end
end
