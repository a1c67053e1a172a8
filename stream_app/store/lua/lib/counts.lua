-- Where a board's histograms lie.
--
-- The totals hold every item's ratings, under the public name counts:all. Every other board with a fixed name has a
-- mirror of them. A board that ratings name has a hash of its own, which is private where the public name is taken or
-- would mislead, as for a board with a window. A retired board has none.

local counts = {}
local TOTALS = '' -- in place of a board's name

counts.states = cached_hash('board-states')

function counts.public_key(board) return prefix .. 'counts:' .. board end

function counts.private_key(board) return prefix .. 'private-counts:' .. board end

function counts.key(board)
  if board == TOTALS then return counts.public_key('all') end
  local state = counts.states.get(board)
  if state == 'retired' then return nil end
  return (state == 'private' or board == 'all') and counts.private_key(board) or counts.public_key(board)
end

-- Each mirrored board, with whether its copy is whole yet.
function counts.mirrors()
  local fields, mirrors = call('HGETALL', prefix .. 'mirrors'), {}
  for i = 1, #fields, 2 do mirrors[fields[i]] = fields[i + 1] == 'whole' end
  return mirrors
end
