#!lua
-- Stores versions of ratings. Writing one again changes nothing.
--
-- Most are the first that their rater gives the item. There is nothing to settle, so their entries join the pages as
-- they came, and the worker has already counted them and made their notes for the index. Those that turn out not to
-- be the first, or to be excluded, are uncounted again, and merged with the ones that the worker set aside.
--
-- ARGV[4]  the entries, one after another: the likely firsts by item and rater's position, then those to merge
-- ARGV[5]  where each starts, and where the last ends (4 bytes each)
-- ARGV[6]  for each, its kind (1 byte)
-- ARGV[7]  for each, the digest of its user, or else of its rater
-- ARGV[8]  for each, the digest of its row or review, or zeros; empty if there is none at all
-- ARGV[9]  the likely firsts as a part of the timeline
-- ARGV[10] the rest, as calls.py packs it
-- Reply    the entries that it had no time to merge, counted from 1, and the reviews that must be looked for in the
--          index; 0 if the likely firsts would take too long, and so nothing was stored; nil if fenced

if not pass_fence() then return end

local USUAL_WORK, MOST_WORK_FOR_FIRSTS, LEAST_WORK_FOR_MERGING = 16000, 26000, 8000
local OF_USER, DEAD_REVIEW = 4, 5 -- beside the stored kinds; see `Kind` in encoding.py

local text = ARGV[4]
local starts = column('<I4', ARGV[5])
local kinds = { byte(ARGV[6], 1, -1) }
local users = ARGV[7]
local keys = column('c12', ARGV[8])
local given = cmsgpack.unpack(ARGV[10])
local items = given.items

pages.prefetch(items)
if given.has_reviews then reviews.prefetch(keys) end
if given.has_rows then rows.prefetch(keys) end
exclusions.prefetch_items(items)
local has_erased_user = erased.may_have_any(users)
local has_excluded_user = exclusions.name_any_user(users)

local function user_of(i) return sub(users, DIGEST * (i - 1) + 1, DIGEST * i) end

local function is_excluded(i, item)
  return exclusions.cover(item, user_of(i), sub(text, starts[i] + DIGEST + 1, starts[i] + PLAIN_BYTES - 1))
end

local to_merge, items_to_merge = {}, {}

local function take_back(i, item)
  local version, rater = entries.decode(text, starts[i])
  histograms.count(item, version[VOTE], -1)
  timeline.note(item, rater, version[STAMP], version[VOTE], -1)
  if kinds[i] == OF_USER or (kinds[i] == REVIEW and rater ~= version[NAME]) then index.take_back(rater, item) end
  if kinds[i] == ROW and version[NAME] ~= '' then index.take_back(version[NAME], index.ROW .. rater) end
  to_merge[#to_merge + 1] = i
  items_to_merge[#to_merge] = item
end

local function add_to_page(page, item, first, last)
  local stored = pages.whole(page)
  local may_be_excluded = exclusions.exist and (has_excluded_user or exclusions.name_item(item))
  local from = starts[first]
  for i = first, last do
    local kind, start = kinds[i], starts[i]
    local is_first
    if (has_erased_user and erased.get(user_of(i))) or (may_be_excluded and is_excluded(i, item)) then
      is_first = false
    elseif kind == ROW then
      is_first = rows.begin(item, keys[i])
    elseif kind == REVIEW then
      local rater = sub(text, start, start + DIGEST - 1)
      is_first = not find(stored, rater, 1, true) and reviews.begin(item, rater, keys[i])
    else
      is_first = stored == '' or not find(stored, sub(text, start, start + DIGEST - 1), 1, true)
    end
    if not is_first then
      take_back(i, item)
      pages.add(page, sub(text, from, start - 1))
      from = starts[i + 1]
    end
  end
  pages.add(page, sub(text, from, starts[last + 1] - 1))
end

-- Returns whether there was time. The worker cannot know over how many pages an item's entries will spread.
local function add_to_item(item, first, last)
  local coming = starts[last + 1] - starts[first]
  while first <= last do
    if first > 1 and work > MOST_WORK_FOR_FIRSTS then return false end
    local page = pages.at(item, unpack_bytes('>I4', text, starts[first]), coming)
    local within, beyond = first, last + 1 -- a binary search for the page's last entry
    while page.path ~= '' and beyond - within > 1 do
      local middle = (within + beyond - (within + beyond) % 2) / 2
      if unpack_bytes('>I4', text, starts[middle]) < page.high then within = middle else beyond = middle end
    end
    add_to_page(page, item, first, beyond - 1)
    first = beyond
  end
  return true
end

local to_search = {}

local function merge(i, item)
  local version, rater = entries.decode(text, starts[i])
  if version[KIND] == ROW then
    rows.apply(item, rater, version)
  elseif version[KIND] == UNNAMED then
    if erased.get(rater) then return histograms.count(item, version[VOTE], 0) end
    if groups.add(item, rater, version) and kinds[i] == OF_USER then index.add(rater, item) end
  elseif kinds[i] == DEAD_REVIEW then
    reviews.kill(item, version[NAME])
  elseif item ~= '' then
    reviews.apply(item, rater, version)
  elseif reviews.retract(version[NAME], version[STAMP]) then
    to_search[#to_search + 1] = version[NAME]
  end
end

-- 1. The likely firsts.
local item_numbers, vote_numbers, times = unpack(given.counts)
for i = 1, #times do histograms.count(items[item_numbers[i]], given.votes[vote_numbers[i]], times[i]) end
timeline.begin_with(ARGV[9], given.latest_time)
index.begin_with(given.notes)
local firsts = 0
for number, run_end in ipairs(given.run_ends) do
  if not add_to_item(items[number], firsts + 1, run_end) then return 0 end
  firsts = run_end
end

-- 2. The rest, while there is time. Some are always done, so that the worker gets on.
for place, number in ipairs(given.items_to_merge) do
  to_merge[#to_merge + 1] = firsts + place
  items_to_merge[#to_merge] = items[number]
end
local most_work = math.max(USUAL_WORK, work + LEAST_WORK_FOR_MERGING)
local left = {}
for place, i in ipairs(to_merge) do
  if work < most_work then merge(i, items_to_merge[place]) else left[#left + 1] = i end
end

flush()
return { left, to_search }
