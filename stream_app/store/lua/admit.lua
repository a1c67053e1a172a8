#!lua
-- Counts boards towards the limit. A repeat changes nothing.
--
-- KEYS[1]  the admitted boards
-- ARGV     the limit, then board names
-- Reply    the names that found no room

local refused = {}
for i = 2, #ARGV do
  if redis.call('SCARD', KEYS[1]) < tonumber(ARGV[1]) then
    redis.call('SADD', KEYS[1], ARGV[i])
  elseif redis.call('SISMEMBER', KEYS[1], ARGV[i]) == 0 then
    refused[#refused + 1] = ARGV[i]
  end
end
return refused
