#!lua
-- Applies one batch to one shard, and moves that shard's offset with it.
--
-- KEYS[1]  the shard's offsets
-- ARGV     the shard's key prefix, "topic:partition", the batch's start and end offsets, the payload of batch.py
-- Reply    the offset now stored, or MISSING, HELD or UNFINISHED. The batch is applied only if it starts at the
--          stored offset, so a repeat changes nothing.
--
-- encoding.py describes the stored bytes. Counts are in ratings, shares and deltas in thousandths of one.

local MISSING, HELD, UNFINISHED = -1, -2, -3
local ELSEWHERE, SHARES, RETRACTED = 253, 254, 255
local DIGEST, STAMP, WHOLE = 12, 10, 1000
local RUN = 2000 -- unpack() stops at 8,000 values
local ERASURE_STEP, FEED_SECONDS = 1000, 30

local call, byte, sub, match, format, floor = redis.call, string.byte, string.sub, string.match, string.format, math.floor
local prefix, partition = ARGV[1], ARGV[2]

local offset = call('HGET', KEYS[1], partition)
if offset ~= ARGV[3] then return tonumber(offset) or MISSING end
if call('EXISTS', prefix .. 'hold') == 1
  and tonumber(ARGV[4]) > (tonumber(call('HGET', prefix .. 'hold', partition)) or -1) then
  return HELD
end

local levels, fixed_names, max_trials, buckets, fields, values, anonymous, erasures, visibility, announced, gone, tallies =
  unpack(cmsgpack.unpack(ARGV[5]))

local function in_runs(command, key, arguments)
  if #arguments <= 2 * RUN then return #arguments > 0 and call(command, key, unpack(arguments)) or {} end
  local replies = {}
  for first = 1, #arguments, RUN do
    local reply = call(command, key, unpack(arguments, first, math.min(first + RUN - 1, #arguments)))
    if type(reply) == 'table' then
      for i = 1, #reply do replies[first + i - 1] = reply[i] end
    end
  end
  return replies
end

-- Histograms. They stay JSON text throughout: replacing one number costs a third of decoding and encoding them all.

local ZERO = '[' .. string.rep('0,', levels - 1) .. '0]'
local around, plus_one = {}, {}
for level = 0, levels - 1 do around[level] = '^(.' .. string.rep('[^,]*,', level) .. ')([^],]*)(.*)' end

local function plus(number, delta)
  return format('%.14g', (floor(number * WHOLE + 0.5) + delta) / WHOLE)
end

local function added(text, level, delta)
  local before, number, after = match(text, around[level])
  if delta ~= WHOLE then return before .. plus(number, delta) .. after end
  local sum = plus_one[number]
  if not sum then
    sum = plus(number, WHOLE)
    plus_one[number] = sum
  end
  return before .. sum .. after
end

local boards, fixed = {}, {}

local function board_named(name)
  boards[name] = boards[name] or { key = prefix .. 'counts:' .. name, counts = {} }
  return boards[name]
end

for i, name in ipairs(fixed_names) do fixed[i] = board_named(name) end

local function count_on(board, item, level, shares, times)
  local text = board.counts[item] or call('HGET', board.key, item) or ZERO
  if times ~= 0 and shares then
    for i, share in ipairs(shares) do
      if share > 0 then text = added(text, i - 1, share * times) end
    end
  elseif times ~= 0 then
    text = added(text, level, WHOLE * times)
  end
  board.counts[item] = text
end

local NO_DETAILS = {}

local function details_of(value)
  return #value > STAMP + 1 and cmsgpack.unpack(sub(value, STAMP + 2)) or NO_DETAILS
end

-- Counts a value that many times. Zero times only notes the item: in another order of arrival this rating would have
-- counted, so a consumer may hold a request for the item that a replay must close.
local function count(item, value, times)
  local kind = byte(value, STAMP + 1)
  if kind == RETRACTED or kind == ELSEWHERE then return end
  local details = details_of(value)
  item = details.i or item
  for i = 1, #fixed do count_on(fixed[i], item, kind, details.s, times) end
  if details.b then
    for _, name in ipairs(details.b) do count_on(board_named(name), item, kind, details.s, times) end
  end
end

-- Which version of a rating stands.

local function older(value, other)
  local ts, source = struct.unpack('>dH', value)
  local other_ts, other_source = struct.unpack('>dH', other)
  return ts < other_ts or (ts == other_ts and source < other_source)
end

local function retracted(value) return byte(value, STAMP + 1) == RETRACTED end

local function trial_of(value) return retracted(value) or details_of(value).t or sub(value, 1, 8) end

-- The mean of the trials' shares, rounded by largest remainder with ties to the lower level.
local function mean_shares(trials, first)
  local sums, shares, order, left, n = {}, {}, {}, WHOLE, #trials - first + 1
  for level = 1, levels do sums[level], order[level] = 0, level end
  for i = first, #trials do
    local kind = byte(trials[i], STAMP + 1)
    if kind == SHARES then
      for level, share in ipairs(details_of(trials[i]).s) do sums[level] = sums[level] + share end
    else
      sums[kind + 1] = sums[kind + 1] + WHOLE
    end
  end
  for level = 1, levels do
    shares[level] = floor(sums[level] / n)
    left = left - shares[level]
  end
  table.sort(order, function(a, b) return sums[a] % n > sums[b] % n or (sums[a] % n == sums[b] % n and a < b) end)
  for i = 1, left do shares[order[i]] = shares[order[i]] + 1 end
  return shares
end

-- A blend keeps its newest retraction, if any, followed by the newest trials since.
local function blended(stored, value)
  local trials, trial = details_of(stored).h or { stored }, trial_of(value)
  if retracted(trials[1]) and older(value, trials[1]) then return stored end
  for i = #trials, 1, -1 do
    if trial_of(trials[i]) == trial or (trial == true and not older(value, trials[i])) then
      if older(value, trials[i]) then return stored end
      table.remove(trials, i)
    end
  end
  local place = #trials + 1
  while place > 1 and older(value, trials[place - 1]) do place = place - 1 end
  table.insert(trials, place, value)
  local first = retracted(trials[1]) and 2 or 1
  if #trials - first >= max_trials then table.remove(trials, first) end
  if #trials == 1 then return trials[1] end
  local newest = trials[#trials]
  local details = { b = details_of(newest).b, s = mean_shares(trials, first), h = trials }
  return sub(newest, 1, STAMP) .. string.char(SHARES) .. cmsgpack.pack(details)
end

local function bucket_of(digest)
  local a, b, c = byte(digest, 1, 3)
  return prefix .. 'r:' .. string.char(48 + a % 64, 48 + b % 64, 48 + c % 64)
end

local function retraction_at(value) return sub(value, 1, STAMP) .. string.char(RETRACTED) end

-- Replaces a stored value, which may be false. A row is listed under its user, where an erasure will look.
local function replace(bucket, field, item, stored, value)
  call('HSET', bucket, field, value)
  if stored then count(item, stored, -1) end
  count(item, value, 1)
  if item == '' then
    local was, now = stored and details_of(stored).u or nil, details_of(value).u
    if was and was ~= now then call('HDEL', bucket_of(was), was .. field) end
    if now and was ~= now then call('HSET', bucket_of(now), now .. field, '') end
  end
end

local function merge(bucket, field, item, value)
  local stored = call('HGET', bucket, field)
  local winner = value
  if stored and max_trials > 0 then
    winner = blended(stored, value)
  elseif stored and older(value, stored) then
    winner = stored
  end
  if winner ~= value then count(item, value, 0) end
  if winner ~= stored then replace(bucket, field, item, stored, winner) end
end

-- Erasure. Its result does not depend on order, so it may run ahead of the offset, in steps.

local erased = prefix .. 'erased'

local function erase_rating(bucket, field, value)
  local rest = sub(field, DIGEST + 1)
  if value == '' then
    local row = call('HGET', bucket_of(rest), rest)
    replace(bucket_of(rest), rest, '', row, retraction_at(row))
  else
    count(rest, value, -1)
    call('HDEL', bucket, field)
  end
end

-- Returns whether all erasures are done, and the work spent.
local function erase()
  local work = 0
  for _, user in ipairs(erasures) do
    local bucket, cursor = bucket_of(user), call('HGET', erased, user) or '0'
    while cursor ~= 'done' do
      if work >= ERASURE_STEP then return false, work end
      local page = call('HSCAN', bucket, cursor, 'COUNT', 200)
      for i = 1, #page[2], 2 do
        if sub(page[2][i], 1, DIGEST) == user then
          erase_rating(bucket, page[2][i], page[2][i + 1])
          work = work + #fixed + 2
        end
      end
      cursor, work = page[1] == '0' and 'done' or page[1], work + 2 + #page[2] / 20
      call('HSET', erased, user, cursor)
    end
  end
  return true, work
end

-- The batch.

local function apply_ratings()
  local items, users = {}, {}
  for i = 1, #fields do items[i] = sub(fields[i], DIGEST + 1) end
  if call('EXISTS', erased) == 1 then
    for i = 1, #fields do users[i] = items[i] == '' and details_of(values[i]).u or sub(fields[i], 1, DIGEST) end
  end
  local is_erased, fetched = in_runs('HMGET', erased, users), {}
  for b, board in ipairs(fixed) do fetched[b] = in_runs('HMGET', board.key, items) end

  for i = 1, #fields do
    local item, value = items[i], values[i]
    if is_erased[i] then
      count(item, value, 0)
      if item == '' then merge(buckets[i], fields[i], item, retraction_at(value)) end
    elseif item == '' or call('HSETNX', buckets[i], fields[i], value) == 0 then
      merge(buckets[i], fields[i], item, value)
    elseif #value == STAMP + 1 and byte(value, STAMP + 1) < ELSEWHERE then -- nearly every record, so spelled out
      for b = 1, #fixed do
        local counts = fixed[b].counts
        counts[item] = added(counts[item] or fetched[b][i] or ZERO, byte(value, STAMP + 1), WHOLE)
      end
    else
      count(item, value, 1)
    end
  end
end

local hidden = {}

local function apply_rest()
  for field, times in pairs(anonymous) do
    local item_end = 2 + struct.unpack('>H', field)
    call('HINCRBY', prefix .. 'anonymous', field, times)
    count(sub(field, 3, item_end), string.rep(' ', STAMP) .. sub(field, item_end + 1), times)
  end
  for _, change in ipairs(visibility) do
    local stored = call('HGET', prefix .. 'visibility', change[1])
    if not (stored and older(change[2], stored)) then
      call('HSET', prefix .. 'visibility', change[1], change[2])
      hidden[#hidden + 1] = { change[1], byte(change[2], STAMP + 1) == 1 }
    end
  end
  for _, pair in ipairs(announced) do
    call('SADD', prefix .. 'announced:' .. pair[1], pair[2])
    count_on(board_named(pair[1]), pair[2], 0, nil, 0)
  end
  for _, pair in ipairs(gone) do count_on(board_named(pair[1]), pair[2], 0, nil, 0) end
  for name, number in pairs(tallies) do call('HINCRBY', prefix .. 'tallies', name, number) end
end

-- Writes the histograms, and tells the ranker.
local function flush()
  local changed, names = {}, {}
  for name, board in pairs(boards) do
    local kept, n, left = {}, 0, {}
    for item, text in pairs(board.counts) do
      if text == ZERO and call('SISMEMBER', prefix .. 'announced:' .. name, item) == 0 then
        left[#left + 1] = item
      else
        kept[n + 1], kept[n + 2], n = item, text, n + 2
      end
    end
    in_runs('HSET', board.key, kept)
    in_runs('HDEL', board.key, left)
    in_runs('SADD', prefix .. 'gone:' .. name, left)
    if n + #left > 0 then changed[#changed + 1], names[#names + 1] = { name, kept, left }, name end
  end
  if #changed + #hidden == 0 then return end
  in_runs('SADD', prefix .. 'boards', names)
  local oldest = format('%.0f', (call('TIME')[1] - FEED_SECONDS) * 1000)
  local previous = call('GET', prefix .. 'feed-head') or '0-0'
  local id = call('XADD', prefix .. 'feed', 'MINID', '~', oldest, '*', previous, cmsgpack.pack({ changed, hidden }))
  call('SET', prefix .. 'feed-head', id)
end

local done, work = erase()
if not done or work >= ERASURE_STEP / 2 then
  flush()
  return UNFINISHED
end
apply_ratings()
apply_rest()
flush()
call('HSET', KEYS[1], partition, ARGV[4])
return tonumber(ARGV[4])
