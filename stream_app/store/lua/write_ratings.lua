#!lua
-- Stores versions of ratings, and stops once it has done enough for one call. Writing one again changes nothing.
--
-- ARGV[4]  how many there are
-- ARGV[5…] their columns, as `Calls.arguments` packs them: by item, and within one by the rater's position
-- Reply    how many it stored, and the reviews that must be looked for in the index; nil if fenced

if not pass_fence() then return end

local OF_USER, DEAD_REVIEW = 4, 5 -- kinds that only say how to store a version
local MOST_WORK, FEW = 12000, 100

local count = tonumber(ARGV[4])

-- Little that is made here is garbage before the end, and earlier calls' garbage slows every new string.
if count > FEW then
  collectgarbage()
  collectgarbage('stop')
end

local function column(format, bytes)
  if bytes == '' then return {} end
  local values = { struct.unpack('>' .. string.rep(format, count), bytes) }
  values[count + 1] = nil -- where it stopped reading
  return values
end

local items, run_ends, votes, details = unpack(cmsgpack.unpack(ARGV[5]))
local heads, positions, tags = column('c33', ARGV[6]), column('I4', ARGV[7]), column('c4', ARGV[8])
local vote_numbers, kinds = column('H', ARGV[9]), column('B', ARGV[10])
local names, trials = column('c12', ARGV[11]), column('c12', ARGV[12])
local raters = {}
if #names > 0 or not erased.is_empty or find(ARGV[10], string.char(ROW), 1, true) then
  for i = 1, count do raters[i] = sub(heads[i], 1, DIGEST) end
end
if find(ARGV[10], string.char(ROW), 1, true) then -- a row's name is its user
  rows.prefetch(raters)
  erased.prefetch(names)
else
  reviews.prefetch(names)
  erased.prefetch(raters)
end

local to_search = {}

local function given(digest) return digest ~= NOBODY and digest or '' end

-- Settles a version against whatever is stored.
local function merge(i, item)
  local rater, stamp, kind = sub(heads[i], 1, DIGEST), sub(heads[i], DIGEST + 2), kinds[i]
  local version = { stamp, votes[vote_numbers[i]], kind, given(names[i]), given(trials[i]) }
  if kind == OF_USER or kind == UNNAMED then
    version[KIND] = UNNAMED
    if erased.get(rater) then
      histograms.count(item, version[VOTE], 0)
    elseif groups.add(item, rater, version) and kind == OF_USER then
      index.add(rater, item)
    end
  elseif kind == ROW then
    rows.apply(item, rater, version)
  elseif kind == DEAD_REVIEW then
    reviews.kill(item, version[NAME])
  elseif item ~= '' then
    reviews.apply(item, rater, version)
  elseif reviews.retract(version[NAME], stamp) then
    to_search[#to_search + 1] = version[NAME]
  end
end

-- Whether nothing outside the page bears on a version either. If so, its review or row is now known to lie here.
local function is_new(i, item)
  local kind = kinds[i]
  if kind == OF_USER or kind == UNNAMED then return not erased.get(raters[i]) end
  if kind == REVIEW then return reviews.begin(item, raters[i], names[i]) end
  return kind == ROW and rows.begin(item, raters[i], given(names[i]))
end

-- Most ratings are the first of their rater for the item. There is nothing to settle, so they join the page as they
-- came. Returns the last version that it stored.
local function write_item(item, first, last)
  local notes, note_end = index.additions, item .. index.END
  local sums = item ~= '' and histograms.fixed_sums(item)
  local coming = (last - first + 1) * PLAIN_BYTES
  local page, added, size
  local low, high = 0, 0
  local previous_position
  for i = first, last do
    local position, tag, kind, number = positions[i], tags[i], kinds[i], vote_numbers[i]
    local vote = votes[number]
    if vote and (position >= high or position < low) then
      page = pages.at(item, position, coming)
      low, high, added = page.low, page.high, pages.additions(page)
      size = #added
    end
    local is_first = vote and position ~= previous_position and not find(page.stored, tag, 1, true)
    if is_first and (not raters[i] or is_new(i, item)) then
      size = size + 1
      added[size] = heads[i]
      if details[number] and byte(heads[i], DIGEST + 1) >= DETAILED then
        size = size + 1
        added[size] = details[number] .. given(names[i]) .. given(trials[i])
      end
      if type(vote) == 'number' then sums[vote + 1] = sums[vote + 1] + WHOLE else histograms.count(item, vote, 1) end
      if kind == OF_USER or (kind == REVIEW and raters[i] ~= names[i]) then
        local part = notes[position % index.PARTS]
        part[#part + 1] = tag
        part[#part + 1] = note_end
      end
    else
      merge(i, item)
      high = 0
    end
    previous_position = position
    if work + i > MOST_WORK then return i end
  end
  return last
end

local stored = 0
for number, item in ipairs(items) do
  stored = write_item(item, stored + 1, run_ends[number])
  if work + stored > MOST_WORK then break end
end

flush()
collectgarbage('restart')
return { stored, to_search }
