#!lua
-- Applies part of a batch to some slices of one shard, and moves their offsets with it.
--
-- KEYS     the shard's offsets, and its slices' where they differ
-- ARGV     the shard's key prefix, "topic:partition", how many slices there are, this call's first and last (from 1),
--          its start and end offsets, the marks of the call that it must follow and its own (see row_batch.py),
--          and the ratings, the rows and the rest as writes.py packs them
-- Reply    the lowest offset that these slices now have, or MISSING, HELD or UNFINISHED. The call takes effect only
--          if they all stand at its start, so a repeat changes nothing.
--
-- encoding.py describes the stored bytes. Counts are in ratings, shares and deltas in thousandths of one.

local MISSING, HELD, UNFINISHED = -1, -2, -3
local ELSEWHERE, SHARES, RETRACTED = 253, 254, 255
local DIGEST, STAMP, WHOLE, UNTIMED = 12, 10, 1000, 1 - 2 ^ 53
local RUN = 2000 -- unpack() stops at 8,000 values
local ERASURE_STEP, OWNERS_PAGE, FEED_SECONDS, MANY_ENTRIES = 1000, 4096 * 2 * DIGEST, 30, 10000

local call, floor = redis.call, math.floor
local byte, sub, find, match, format = string.byte, string.sub, string.find, string.match, string.format
local prefix, partition, follows, mark, ratings, rows = ARGV[1], ARGV[2], ARGV[8], ARGV[9], ARGV[10], ARGV[11]
local slices, first_slice, last_slice = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local start, finish = tonumber(ARGV[6]), tonumber(ARGV[7])

local level_offset, offsets = tonumber((call('HGET', KEYS[1], partition))), {}
for text in string.gmatch(call('HGET', KEYS[2], partition) or '', '%d+') do offsets[#offsets + 1] = tonumber(text) end
for slice = #offsets + 1, slices do offsets[slice] = level_offset or MISSING end
local lowest = math.min(unpack(offsets, first_slice, last_slice))
local highest = math.max(unpack(offsets, first_slice, last_slice))
if lowest ~= start or highest ~= start then return lowest end
if follows ~= '' and call('HGET', prefix .. 'marks', partition) ~= follows then return lowest end
if call('EXISTS', prefix .. 'hold') == 1 then
  local limit = tonumber((call('HGET', prefix .. 'hold', partition))) or -1
  if finish > limit or start == limit then return HELD end
end

-- Little made here is garbage before the end, and earlier calls' garbage slows every new string by a fifth.
if #ratings + #rows > MANY_ENTRIES then
  collectgarbage()
  collectgarbage('stop')
end

local levels, fixed_names, max_trials, counted, anonymous, erasures, visibility, announced, tallies =
  unpack(cmsgpack.unpack(ARGV[12]))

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
local around, thousandths_in, text_of = {}, {}, {}
for level = 0, levels - 1 do around[level] = '^(.' .. string.rep('[^,]*,', level) .. ')([^],]*)(.*)' end

local function added(text, level, delta)
  local before, number, after = match(text, around[level])
  thousandths_in[number] = thousandths_in[number] or floor(number * WHOLE + 0.5)
  local sum = thousandths_in[number] + delta
  text_of[sum] = text_of[sum] or format('%.14g', sum / WHOLE)
  return before .. text_of[sum] .. after
end

local boards, fixed = {}, {}

local function board_named(name)
  boards[name] = boards[name] or { key = prefix .. 'counts:' .. name, counts = {} }
  return boards[name]
end

for i, name in ipairs(fixed_names) do fixed[i] = board_named(name) end

local function add_deltas(board, items, places, on_levels, deltas)
  local texts, counts = in_runs('HMGET', board.key, items), board.counts
  for i = 1, #items do texts[i] = counts[items[i]] or texts[i] or ZERO end
  for i = 1, #places do texts[places[i]] = added(texts[places[i]], on_levels[i], deltas[i]) end
  for i = 1, #items do counts[items[i]] = texts[i] end
end

local function count_on(board, item, level, shares, times)
  local text = board.counts[item] or call('HGET', board.key, item) or ZERO
  if shares then
    for i, share in ipairs(shares) do
      if share > 0 then text = added(text, i - 1, share * times) end
    end
  else
    text = added(text, level, WHOLE * times)
  end
  board.counts[item] = text
end

local NO_DETAILS = {}

local function details_of(value)
  return #value > STAMP + 1 and cmsgpack.unpack(sub(value, STAMP + 2)) or NO_DETAILS
end

local function count(field, value, times)
  local kind = byte(value, STAMP + 1)
  if kind == RETRACTED or kind == ELSEWHERE then return end
  local details = details_of(value)
  local item = details.i or sub(field, DIGEST + 1)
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

-- A row's change replaces a version that came before it in the log but out of turn; see changes.py.
local function overtakes(value, stored)
  local ts, source = struct.unpack('>dH', value)
  local stored_ts, stored_source = struct.unpack('>dH', stored)
  return source == stored_source and stored_ts % 2 == 1 and ts % 2 == 0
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

local function owners_key(number) return prefix .. 'owners:' .. number end

local function owners_number(user) return byte(user, DIGEST) % 64 end

-- Settles between a stored value and a new one, both of which are counted.
local function merge(bucket, field, stored, value)
  if max_trials > 0 then
    local blend = blended(stored, value)
    call('HSET', bucket, field, blend)
    count(field, blend, 1)
    count(field, value, -1)
  elseif struct.unpack('>d', value) == UNTIMED then -- the log orders it, and the row keeps its time
    call('HSET', bucket, field, sub(stored, 1, STAMP) .. sub(value, STAMP + 1))
  elseif older(value, stored) and not (#field == DIGEST and overtakes(value, stored)) then
    return count(field, value, -1)
  else
    call('HSET', bucket, field, value)
  end
  count(field, stored, -1)
end

-- Erasure. Its result does not depend on order, so it may run ahead of the offset, in steps.

local erased, erasure_work = prefix .. 'erased', 0

-- Each of these two takes a step, and returns the cursor of the next.
local function erase_ratings(user, cursor)
  local bucket = bucket_of(user)
  local next_cursor, page = unpack(call('HSCAN', bucket, cursor, 'COUNT', 200))
  for i = 1, #page, 2 do
    if sub(page[i], 1, DIGEST) == user then
      call('HDEL', bucket, page[i])
      count(page[i], page[i + 1], -1)
      erasure_work = erasure_work + #fixed + 2
    end
  end
  erasure_work = erasure_work + 2 + #page / 20
  return next_cursor == '0' and '@0' or next_cursor
end

local function erase_rows(user, cursor)
  local key, position = owners_key(owners_number(user)), tonumber(sub(cursor, 2))
  local page = call('GETRANGE', key, position, position + OWNERS_PAGE - 1)
  local found = find(page, user, 1, true)
  while found do
    if erasure_work >= ERASURE_STEP then return cursor end
    local field = sub(page, found + DIGEST, found + 2 * DIGEST - 1)
    local row = call('HGET', bucket_of(field), field)
    if row and details_of(row).u == user then merge(bucket_of(field), field, row, retraction_at(row)) end
    call('SETRANGE', key, position + found - 1, string.rep('\0', 2 * DIGEST))
    found, erasure_work = find(page, user, found + 1, true), erasure_work + #fixed + 2
  end
  erasure_work = erasure_work + #page / 5000
  return #page < OWNERS_PAGE and 'done' or '@' .. position + OWNERS_PAGE
end

-- Returns whether all erasures are done.
local function erase()
  for _, user in ipairs(erasures) do
    local cursor = call('HGET', erased, user) or '0'
    while cursor ~= 'done' do
      if erasure_work >= ERASURE_STEP then return false end
      cursor = (sub(cursor, 1, 1) == '@' and erase_rows or erase_ratings)(user, cursor)
      call('HSET', erased, user, cursor)
    end
  end
  return true
end

-- The batch.

local function apply_counts()
  for _, part in ipairs(counted) do
    for _, board in ipairs(part[1] and { board_named(part[1]) } or fixed) do add_deltas(board, unpack(part, 2)) end
  end
end

local function apply_ratings()
  local buckets, fields, values, users, n, position, names = {}, {}, {}, {}, 0, 1, prefix .. 'r:'
  while position <= #ratings do
    n = n + 1
    buckets[n], fields[n], values[n], position = struct.unpack('>c3Hc0Hc0', ratings, position)
  end
  for i = 1, call('EXISTS', erased) == 1 and n or 0 do users[i] = sub(fields[i], 1, DIGEST) end
  local is_erased = in_runs('HMGET', erased, users)
  for i = 1, n do
    local bucket, field, value = names .. buckets[i], fields[i], values[i]
    if is_erased[i] then
      count(field, value, -1)
    elseif call('HSETNX', bucket, field, value) == 0 then
      merge(bucket, field, call('HGET', bucket, field), value)
    end
  end
end

local function apply_rows()
  local buckets, fields, values, users, n, position, names = {}, {}, {}, {}, 0, 1, prefix .. 'r:'
  while position <= #rows do
    n = n + 1
    buckets[n], fields[n], values[n], users[n], position = struct.unpack('>c3c12Hc0Bc0', rows, position)
  end
  local is_erased, owners = call('EXISTS', erased) == 1 and in_runs('HMGET', erased, users) or {}, {}
  for i = 1, n do
    local bucket, field, value, user = names .. buckets[i], fields[i], values[i], users[i]
    if is_erased[i] then -- the row still displaces its older versions
      count(field, value, -1)
      value, user = retraction_at(value), ''
    end
    local stored = call('HSETNX', bucket, field, value) == 0 and call('HGET', bucket, field)
    if stored then merge(bucket, field, stored, value) end
    if user ~= '' and not (stored and find(stored, user, STAMP, true)) then
      local number = owners_number(user)
      local list = owners[number] or {}
      owners[number], list[#list + 1], list[#list + 2] = list, user, field
    end
  end
  for number, list in pairs(owners) do call('APPEND', owners_key(number), table.concat(list)) end
end

local hidden = {}

local function apply_rest()
  for field, times in pairs(anonymous) do call('HINCRBY', prefix .. 'anonymous', field, times) end
  for _, change in ipairs(visibility) do
    local stored = call('HGET', prefix .. 'visibility', change[1])
    if not (stored and older(change[2], stored)) then
      call('HSET', prefix .. 'visibility', change[1], change[2])
      hidden[#hidden + 1] = { change[1], byte(change[2], STAMP + 1) == 1 }
    end
  end
  for _, pair in ipairs(announced) do call('SADD', prefix .. 'announced:' .. pair[1], pair[2]) end
  for name, number in pairs(tallies) do call('HINCRBY', prefix .. 'tallies', name, number) end
end

-- Writes the histograms, and tells the ranker. An item whose every rating lost is noted as gone: in another order it
-- would have been on the board, so a consumer may hold a request for it that a replay must close.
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

local function move_offsets()
  for slice = first_slice, last_slice do offsets[slice] = finish end
  local least = math.min(unpack(offsets))
  call('HSET', KEYS[1], partition, format('%.0f', least))
  if least == math.max(unpack(offsets)) then return call('HDEL', KEYS[2], partition) end
  for slice = 1, slices do offsets[slice] = format('%.0f', offsets[slice]) end
  call('HSET', KEYS[2], partition, table.concat(offsets, ','))
end

local whole = erase() and erasure_work < ERASURE_STEP / 2
if whole then
  apply_counts()
  apply_ratings()
  apply_rows()
  apply_rest()
  move_offsets()
  if mark ~= '' then
    call('HSET', prefix .. 'marks', partition, mark)
  elseif follows ~= '' then
    call('HDEL', prefix .. 'marks', partition)
  end
end
flush()
collectgarbage('restart')
return whole and finish or UNFINISHED
