#!lua flags=no-writes
-- Which commands of our scripts this user may not run. A script that met one would stop with half its writes done.
--
-- KEYS[1]  any key of the slot
-- Reply    the commands' names

local key, denied = KEYS[1], {}
local calls = {
  'DEL', 'EXISTS', 'GET', 'HGETALL', 'HLEN', 'LLEN', 'SCARD', 'UNLINK', 'APPEND x', 'HGET x', 'HMGET x', 'HDEL x', 'PEXPIRE 1',
  'RPUSH x', 'SADD x', 'SET x', 'SISMEMBER x', 'XDEL 0', 'ZREM x', 'HINCRBY x 1', 'HSET x x', 'LRANGE 0 0', 'LSET 0 x',
  'XRANGE - +', 'XTRIM MINID 0', 'ZADD 1 x', 'XADD * x x', 'SREM x', 'HSCAN 0', 'HSETNX x x', 'LTRIM 0 0',
  'MGET', 'MSET x',
}
for _, text in ipairs(calls) do
  local words = {}
  for word in string.gmatch(text, '%S+') do words[#words + 1] = word end
  if not redis.acl_check_cmd(words[1], key, unpack(words, 2)) then denied[#denied + 1] = words[1] end
end
if not redis.acl_check_cmd('RENAME', key, key) then denied[#denied + 1] = 'RENAME' end
if not redis.acl_check_cmd('TIME') then denied[#denied + 1] = 'TIME' end
return denied
