#!lua
-- Gives a board's histograms the place that the settings call for. See lib/counts.lua. A repeat changes nothing.
--
-- ARGV[3]  the board
-- ARGV[4]  what its public key is to hold: 'own' ratings, a 'mirror' of the totals, or 'nothing'
-- ARGV[5]  for a mirror, the cursor of the copy: 0 at first
-- Reply    the next cursor, or 0 at the end

local STEP = 2000
local board, wanted, cursor = ARGV[3], ARGV[4], ARGV[5]
local mirrors, states = prefix .. 'mirrors', prefix .. 'board-states'
local public, private = counts.public_key(board), counts.private_key(board)
local state = counts.states.get(board)

local function move(from, to)
  if call('EXISTS', from) == 1 then call('RENAME', from, to) end
end

if wanted ~= 'mirror' and call('HDEL', mirrors, board) == 1 then call('UNLINK', public) end
if wanted == 'own' and state == 'private' then
  move(private, public)
  call('HDEL', states, board)
elseif wanted ~= 'own' and not state then
  if call('SISMEMBER', prefix .. 'boards', board) == 1 then move(public, private) end
  call('HSET', states, board, 'private')
end
if wanted ~= 'mirror' then return '0' end

-- From here on ingest writes the mirror too, so a histogram that is copied stays right.
if call('HSETNX', mirrors, board, 'copying') == 1 then cursor = '0' end
local next_cursor, fields = unpack(call('HSCAN', counts.key(TOTALS), cursor, 'COUNT', STEP))
in_runs('HSET', public, fields)
if next_cursor == '0' then call('HSET', mirrors, board, 'whole') end
return next_cursor
