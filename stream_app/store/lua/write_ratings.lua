#!lua
-- Stores ratings and retractions, and stops once its time is used up. Writing one again changes nothing.
--
-- ARGV[4]  how many there are
-- ARGV[5…] their columns, as `Calls.arguments` packs them
-- Reply    how many it stored, and the reviews that must be looked for in the index; nil if fenced

if not pass_fence() then return end

local RESENT_ROW, OF_USER, DEAD_REVIEW = 4, 5, 6 -- kinds that only say how to store a version
local CLOCK_EVERY = 64

local count = tonumber(ARGV[4])

local function column(format, bytes)
  if bytes == '' then return {} end
  local values = { struct.unpack('>' .. string.rep(format, count), bytes) }
  values[count + 1] = nil -- where it stopped reading
  return values
end

local function microseconds()
  local time = call('TIME')
  return time[1] * 1000000 + time[2]
end

local deadline = microseconds() + settings.microseconds

-- Little that is made here is garbage before the end, and earlier calls' garbage slows every new string.
if count > CLOCK_EVERY then
  collectgarbage()
  collectgarbage('stop')
end

local items, votes = cmsgpack.unpack(ARGV[5]), cmsgpack.unpack(ARGV[6])
local item_numbers, vote_numbers, kinds = column('H', ARGV[7]), column('H', ARGV[8]), column('B', ARGV[9])
local raters, stamps = column('c12', ARGV[10]), column('c20', ARGV[11])
local names, trials = column('c12', ARGV[12]), column('c12', ARGV[13])

local function given(digest) return digest ~= NOBODY and digest or '' end

if find(ARGV[9], string.char(ROW), 1, true) then -- a row's name is its user
  rows.prefetch(raters)
  erased.prefetch(names)
else
  reviews.prefetch(names)
  erased.prefetch(raters)
end

local to_search, stored = {}, 0
while stored < count and (stored % CLOCK_EVERY ~= 0 or stored == 0 or microseconds() < deadline) do
  stored = stored + 1
  local item, rater, kind = items[item_numbers[stored]], raters[stored], kinds[stored]
  local version = { stamps[stored], votes[vote_numbers[stored]], kind, given(names[stored]), given(trials[stored]) }
  if kind == OF_USER or kind == UNNAMED then
    version[KIND] = UNNAMED
    if not erased.is_empty and erased.get(rater) then
      histograms.count(item, version[VOTE], 0)
    elseif groups.add(item, rater, version) and kind == OF_USER then
      index.add(rater, item)
    end
  elseif kind == ROW or kind == RESENT_ROW then
    version[KIND] = ROW
    rows.apply(item, rater, version, kind == RESENT_ROW)
  elseif kind == DEAD_REVIEW then
    reviews.kill(item, version[NAME])
  elseif item ~= '' then
    reviews.apply(item, rater, version)
  elseif reviews.retract(version[NAME], version[STAMP]) then
    to_search[#to_search + 1] = version[NAME]
  end
end

flush()
collectgarbage('restart')
return { stored, to_search }
