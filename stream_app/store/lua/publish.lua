#!lua
-- Writes what readers see together with the events that say so, for the ranker alone.
--
-- KEYS     the lease, the ledger
-- ARGV     the lease's token, the id of the ranker's last write, this write's id, its version, the commands (MessagePack)
-- Reply    FENCED if the lease is lost or Redis has lost a write; else the outbox's depth in events, and the
--          restatement that is due, or ''. A repeat is fenced, since the last write is then another.

local FENCED = -1
local lease, ledger = KEYS[1], KEYS[2]

if redis.call('HGET', lease, 'token') ~= ARGV[1] or (redis.call('HGET', ledger, 'write') or '') ~= ARGV[2] then
  return { FENCED, '' }
end
local commands = cmsgpack.unpack(ARGV[5])
for _, command in ipairs(commands) do redis.call(unpack(command)) end
if #commands > 0 then redis.call('HSET', ledger, 'write', ARGV[3], 'version', ARGV[4]) end
return { tonumber(redis.call('HGET', ledger, 'outbox')) or 0, redis.call('HGET', ledger, 'restate') or '' }
