-- Sums what a call adds to each item's histograms, then writes those and tells the ranker.
--
-- A vote is what a rating adds: a level, or { level or shares, boards, weight }, packed or not. Shares and weights
-- are in thousandths. Every vote counts in the totals, and on the boards that it names.

local histograms = {}

local unpacked_votes = {}

local function unpack_vote(vote)
  if type(vote) == 'number' then return { vote, {}, WHOLE } end
  if type(vote) == 'table' then return vote end
  unpacked_votes[vote] = unpacked_votes[vote] or cmsgpack.unpack(vote)
  return unpacked_votes[vote]
end

do
  local levels = settings.levels
  local zeros = {}
  for level = 1, levels do zeros[level] = 0 end
  local ZERO = '[' .. table.concat(zeros, ',') .. ']'

  local totals, named = {}, {} -- thousandths by item, and the same by board

  local function sums_of(board, item)
    local sums = board[item]
    if not sums then
      sums = { unpack(zeros) }
      board[item] = sums
      work = work + 3 + levels / 2
    end
    return sums
  end

  local function board_named(name)
    if not named[name] then
      named[name] = {}
      work = work + 15
    end
    return named[name]
  end

  local function add(sums, score, weight, times)
    if type(score) == 'number' then
      sums[score + 1] = sums[score + 1] + times * weight
      return
    end
    -- There may be fewer shares than levels, since an import can add levels. Each is rounded, so undoing it is exact.
    for level = 1, #score do sums[level] = sums[level] + times * math.floor(score[level] * weight / WHOLE + 0.5) end
  end

  -- Counted zero times, a vote still puts its item among those that a board may once have had.
  function histograms.count(item, vote, times)
    if type(vote) == 'number' then
      local sums = totals[item] or sums_of(totals, item)
      sums[vote + 1] = sums[vote + 1] + times * WHOLE
    elseif vote then
      local score, boards, weight = unpack(unpack_vote(vote))
      work = work + (1 + #boards) * (type(score) == 'number' and 1 or 1 + levels / 10)
      add(sums_of(totals, item), score, weight, times)
      for i = 1, #boards do add(sums_of(board_named(boards[i]), item), score, weight, times) end
    end
  end

  -- The totals and every board that is not retired, each with its sums by item.
  function histograms.sums()
    local boards, names = { [TOTALS] = next(totals) and totals }, {}
    for name in pairs(named) do names[#names + 1] = name end
    counts.states.prefetch(names)
    for _, name in ipairs(names) do boards[name] = counts.key(name) and named[name] end
    return boards
  end

  local texts, numbers = {}, {} -- formatting a number costs more than all else here, and few occur

  local function text_of(thousandths)
    texts[thousandths] = string.format('%.14g', thousandths / WHOLE)
    return texts[thousandths]
  end

  local function plus(histogram, sums)
    local stored = histogram and cjson.decode(histogram) or zeros
    for level = 1, levels do
      local total = stored[level] * WHOLE + sums[level] + 0.5
      total = total - total % 1
      numbers[level] = texts[total] or text_of(total)
    end
    return '[' .. table.concat(numbers, ',') .. ']'
  end

  -- An item with no rating is noted as gone, even if it never was on the board: in another order of events it would
  -- have been, so a consumer may hold a request for it that a replay must close.
  local function update_of(name, board)
    local items, kept, gone = {}, {}, {}
    for item in pairs(board) do items[#items + 1] = item end
    for i, stored in ipairs(in_runs('HMGET', counts.key(name), items)) do
      local histogram = plus(stored, board[items[i]])
      if histogram == ZERO and call('SISMEMBER', prefix .. 'announced:' .. name, items[i]) == 0 then
        gone[#gone + 1] = items[i]
      else
        local size = #kept
        kept[size + 1] = items[i]
        kept[size + 2] = histogram
      end
    end
    return { name, kept, gone }
  end

  local function store(key, kept, gone)
    in_runs('HSET', key, kept)
    in_runs('HDEL', key, gone)
  end

  function histograms.flush()
    local updates = {}
    for name, board in pairs(histograms.sums()) do
      local is_counted = name == TOTALS and settings.counts_totals or name ~= TOTALS and settings.counts_boards
      if is_counted then updates[#updates + 1] = update_of(name, board) end
    end
    for _, update in ipairs(updates) do
      local name, kept, gone = unpack(update)
      store(counts.key(name), kept, gone)
      in_runs('SADD', prefix .. 'gone:' .. name, gone)
      if name == TOTALS then
        for mirror in pairs(counts.mirrors()) do store(counts.public_key(mirror), kept, gone) end
      else
        call('SADD', prefix .. 'boards', name)
      end
    end
    if #updates > 0 then tell_ranker({ boards = updates }) end
  end
end
