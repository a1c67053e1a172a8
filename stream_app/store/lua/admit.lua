#!lua
-- Counts boards towards the limit, and notes those past it. A repeat changes nothing.
--
-- KEYS     the admitted boards, the refused ones, the retired ones, which take no place
-- ARGV     how many boards may be admitted, how many refused ones to note, then board names
-- Reply    the names that found no room

local admitted, noted, retired = KEYS[1], KEYS[2], KEYS[3]
local refused = {}
for i = 3, #ARGV do
  local board = ARGV[i]
  if redis.call('SISMEMBER', admitted, board) + redis.call('SISMEMBER', retired, board) == 0 then
    if redis.call('SCARD', admitted) < tonumber(ARGV[1]) then
      redis.call('SADD', admitted, board)
    else
      refused[#refused + 1] = board
      if redis.call('SCARD', noted) < tonumber(ARGV[2]) then redis.call('SADD', noted, board) end
    end
  end
end
return refused
