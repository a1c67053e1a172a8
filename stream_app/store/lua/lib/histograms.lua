-- Sums what a call adds to each item's histograms, then writes those and tells the ranker.
--
-- A vote is what a rating adds: a level, or { level or shares, boards, weight }, packed or not. Shares and weights
-- are in thousandths. Every vote counts on the fixed boards, and on the boards that it names.

local histograms = {}

local unpacked_votes = {}

local function unpack_vote(vote)
  if type(vote) == 'number' then return { vote, {}, WHOLE } end
  if type(vote) == 'table' then return vote end
  unpacked_votes[vote] = unpacked_votes[vote] or cmsgpack.unpack(vote)
  return unpacked_votes[vote]
end

do
  local FEED_SECONDS = 30
  local levels = settings.levels
  local zeros = {}
  for level = 1, levels do zeros[level] = 0 end
  local ZERO = '[' .. table.concat(zeros, ',') .. ']'

  local fixed, named = {}, {} -- thousandths by item, and the same by board

  local function sums_of(board, item)
    local sums = board[item]
    if not sums then
      sums = { unpack(zeros) }
      board[item] = sums
      work = work + (3 + levels / 2) * (board == fixed and #settings.fixed_boards or 1)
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

  local function add(sums, score, weight)
    if type(score) == 'number' then
      sums[score + 1] = sums[score + 1] + weight
      return
    end
    -- There may be fewer shares than levels, since an import can add levels.
    for level = 1, #score do sums[level] = sums[level] + score[level] * weight / WHOLE end
  end

  -- Counted zero times, a vote still puts its item among those that a board may once have had.
  function histograms.count(item, vote, times)
    if type(vote) == 'number' then
      local sums = fixed[item] or sums_of(fixed, item)
      sums[vote + 1] = sums[vote + 1] + times * WHOLE
    elseif vote then
      local score, boards, weight = unpack(unpack_vote(vote))
      work = work + (1 + #boards) * (type(score) == 'number' and 1 or 1 + levels / 10)
      add(sums_of(fixed, item), score, times * weight)
      for i = 1, #boards do add(sums_of(board_named(boards[i]), item), score, times * weight) end
    end
  end

  -- Every board with its sums by item.
  function histograms.sums()
    local boards = {}
    for name, board in pairs(named) do boards[name] = board end
    for _, name in ipairs(next(fixed) and settings.fixed_boards or {}) do boards[name] = fixed end
    return boards
  end

  local texts, numbers = {}, {} -- formatting a number costs more than all else here, and few occur

  local function plus(histogram, sums)
    local counts = histogram and cjson.decode(histogram) or zeros
    for level = 1, levels do
      local total = counts[level] * WHOLE + sums[level] + 0.5
      total = total - total % 1
      texts[total] = texts[total] or string.format('%.14g', total / WHOLE)
      numbers[level] = texts[total]
    end
    return '[' .. table.concat(numbers, ',') .. ']'
  end

  -- An item with no rating is noted as gone, even if it never was on the board: in another order of events it would
  -- have been, so a consumer may hold a request for it that a replay must close.
  local function update_of(name, board)
    local items, kept, gone = {}, {}, {}
    for item in pairs(board) do items[#items + 1] = item end
    for i, stored in ipairs(in_runs('HMGET', prefix .. 'counts:' .. name, items)) do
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

  -- Each entry of the feed names the one before it, so that the ranker notices a gap.
  local function tell_ranker(update)
    local oldest = string.format('%.0f', (call('TIME')[1] - FEED_SECONDS) * 1000)
    local previous = call('GET', prefix .. 'feed-head') or '0-0'
    local id = call('XADD', prefix .. 'feed', 'MINID', '~', oldest, '*', previous, cmsgpack.pack(update))
    call('SET', prefix .. 'feed-head', id)
  end

  -- `hidden` lists the items whose visibility changed, each with whether it is now hidden.
  function histograms.flush(hidden)
    local updates = {}
    for name, board in pairs(settings.counting and histograms.sums() or {}) do
      updates[#updates + 1] = update_of(name, board)
    end
    for _, update in ipairs(updates) do
      local name, kept, gone = unpack(update)
      in_runs('HSET', prefix .. 'counts:' .. name, kept)
      in_runs('HDEL', prefix .. 'counts:' .. name, gone)
      in_runs('SADD', prefix .. 'gone:' .. name, gone)
      call('SADD', prefix .. 'boards', name)
    end
    if settings.live and #updates + #hidden > 0 then tell_ranker({ updates, hidden }) end
  end
end
