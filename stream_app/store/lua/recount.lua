#!lua flags=no-writes
-- Recounts pages for an audit, and reads their items' histograms at the same instant. It stops after a few thousand
-- ratings, so a large item takes several calls.
--
-- ARGV[3]  the tasks: for each item its name, the paths of the pages to recount, and the boards known to have it
-- Reply    for each item that it got to: its name, how many ratings count, the paths still to do, and for each board
--          the recount in thousandths, the stored histogram and whether the item is announced (MessagePack)

local MOST_WORK = 16000

local function recount(item, paths)
  local ratings = 0
  while #paths > 0 and work < MOST_WORK do
    local path = table.remove(paths)
    local page = pages.read(item, path)
    if not page then
      for digit = 0, 3 do paths[#paths + 1] = path .. digit end
    end
    local start, group = 1, {}
    while page and start <= #page do
      local version, rater
      version, rater, start = entries.decode(page, start)
      group[#group + 1] = version
      if sub(page, start, start + DIGEST - 1) ~= rater then
        local vote = versions.vote_of(group)
        histograms.count(item, vote, 1)
        if vote then ratings = ratings + unpack_vote(vote)[3] / WHOLE end
        group = {}
      end
      work = work + 2
    end
  end
  return ratings
end

local results, boards_of = {}, {}
for _, task in ipairs(cmsgpack.unpack(ARGV[3])) do
  local item, paths, boards = unpack(task)
  if work >= MOST_WORK / 2 then break end
  boards_of[item] = {}
  for _, name in ipairs(boards) do boards_of[item][name] = {} end
  results[#results + 1] = { item, recount(item, paths), paths, {} }
end
for name, board in pairs(histograms.sums()) do
  for item, sums in pairs(board) do boards_of[item][name] = sums end
end
for _, result in ipairs(results) do
  local item = result[1]
  for name, sums in pairs(boards_of[item]) do
    local stored = call('HGET', prefix .. 'counts:' .. name, item)
    local is_announced = call('SISMEMBER', prefix .. 'announced:' .. name, item) == 1
    table.insert(result[4], { name, sums, stored, is_announced })
  end
end
return cmsgpack.pack(results)
