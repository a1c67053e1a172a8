#!lua
-- Counts boards towards the limit, and notes those past it. A repeat changes nothing.
--
-- KEYS     the admitted boards, the refused ones
-- ARGV     how many boards may be admitted, how many refused ones to note, then board names
-- Reply    the names that found no room

local admitted, noted = KEYS[1], KEYS[2]
local refused = {}
for i = 3, #ARGV do
  if redis.call('SCARD', admitted) < tonumber(ARGV[1]) then
    redis.call('SADD', admitted, ARGV[i])
  elseif redis.call('SISMEMBER', admitted, ARGV[i]) == 0 then
    refused[#refused + 1] = ARGV[i]
    if redis.call('SCARD', noted) < tonumber(ARGV[2]) then redis.call('SADD', noted, ARGV[i]) end
  end
end
return refused
