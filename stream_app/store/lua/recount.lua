#!lua flags=no-writes
-- Recounts pages for an audit, and reads their items' histograms at the same instant. It stops after a few thousand
-- ratings, so a large item takes several calls.
--
-- ARGV[3]  the tasks: for each item its name, the paths of the pages to recount, and the boards known to have it
-- Reply    for each item that it got to: its name, how many ratings count, the paths still to do, and for each hash
--          its name, the recount in thousandths, the stored histogram and whether the item is announced (MessagePack)

local MOST_WORK = 16000

local function recount(item, paths)
  local ratings = 0
  groups.walk(item, paths, MOST_WORK, function(_, group)
    local vote = groups.counted(group)
    histograms.count(item, vote, 1)
    if vote then ratings = ratings + math.max(1, unpack_vote(vote)[3] / WHOLE) end -- format 1 merged some
    work = work + #group
  end)
  return ratings
end

local results, boards_of = {}, {}
for _, task in ipairs(cmsgpack.unpack(ARGV[3])) do
  local item, paths, boards = unpack(task)
  if work >= MOST_WORK / 2 then break end
  boards_of[item] = { [TOTALS] = {} }
  for _, name in ipairs(boards) do boards_of[item][name] = {} end
  results[#results + 1] = { item, recount(item, paths), paths, {} }
end
for name, board in pairs(histograms.sums()) do
  for item, sums in pairs(board) do boards_of[item][name] = sums end
end
local keys_of_totals = { counts.key(TOTALS) }
for mirror, is_whole in pairs(counts.mirrors()) do
  if is_whole then keys_of_totals[#keys_of_totals + 1] = counts.public_key(mirror) end
end
for _, result in ipairs(results) do
  local item = result[1]
  for name, sums in pairs(boards_of[item]) do
    local is_announced = call('SISMEMBER', prefix .. 'announced:' .. name, item) == 1
    for _, key in ipairs(name == TOTALS and keys_of_totals or { counts.key(name) }) do
      table.insert(result[4], { sub(key, #prefix + 1), sums, call('HGET', key, item), is_announced })
    end
  end
end
return cmsgpack.pack(results)
