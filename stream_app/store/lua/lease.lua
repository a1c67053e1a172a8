#!lua
-- Takes the ranker's lease if it is free, or extends it. A repeat changes nothing.
--
-- KEYS[1]  the lease
-- ARGV     a random token, milliseconds to hold it (0 gives it up), the holder's status, whether it may be taken anew
-- Reply    1 if this token holds it

local holder = redis.call('HGET', KEYS[1], 'token')
if holder ~= ARGV[1] and (holder or ARGV[4] == '0') then return 0 end
redis.call('HSET', KEYS[1], 'token', ARGV[1], 'status', ARGV[3])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return 1
