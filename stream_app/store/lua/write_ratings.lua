#!lua
-- Stores versions of ratings. Writing one again changes nothing.
--
-- Most are the first that their rater gives the item. There is nothing to settle, so their entries join the pages as
-- they came, and the worker has already counted them and made their notes for the index. Those that turn out not to
-- be the first, or to be excluded, are uncounted again, and merged with the ones that the worker set aside.
--
-- ARGV[4]  the entries, one after another: the likely firsts by item and rater's position, then those to merge
-- ARGV[5]  where each starts, and where the last ends (4 bytes each)
-- ARGV[6]  for each, its flags (1 byte)
-- ARGV[7]  the rest, as calls.py packs it
-- ARGV[8]  the likely firsts as a part of the timeline
-- Reply    the entries that it had no time to merge, and the reviews that must be looked for in the index;
--          nil if fenced. Entries are counted from 1.

if not pass_fence() then return end

local MOST_WORK = 20000
local IS_USER, IS_DEAD = 1, 2 -- flags: the rater is a user; the entry only says that its review is dead

local text, starts, flags = ARGV[4], ARGV[5], ARGV[6]
local given = cmsgpack.unpack(ARGV[7])
local items = given.items
local unpack_bytes = struct.unpack

local function start_of(i) return (unpack_bytes('<I4', starts, 4 * i - 3)) end

if not erased.is_empty then erased.prefetch(digests_in(given.users)) end
reviews.prefetch(digests_in(given.reviews))
rows.prefetch(digests_in(given.rows))
local must_look_beyond_pages = not erased.is_empty or given.reviews ~= '' or given.rows ~= ''
exclusions.prefetch_items(items)
local has_excluded_user = exclusions.name_any_user(given.users)

local function is_excluded(item, rater, start)
  local kind, name = entries.kind_and_name(text, start)
  return exclusions.cover(item, kind == ROW and name or rater, sub(text, start + DIGEST + 1, start + PLAIN_BYTES - 1))
end

-- Whether nothing outside the page bears on an entry. If so, its review or row is now known to lie here.
local function is_new(item, rater, start)
  local kind, name = entries.kind_and_name(text, start)
  if kind == REVIEW then return reviews.begin(item, rater, name) end
  if kind == ROW then return rows.begin(item, rater, name) end
  return not erased.get(rater)
end

local to_merge, items_to_merge = {}, {}

local function take_back(i, item)
  local version, rater = entries.decode(text, start_of(i))
  histograms.count(item, version[VOTE], -1)
  timeline.note(item, rater, version[STAMP], version[VOTE], -1)
  if byte(flags, i) == IS_USER then index.take_back(rater, item) end
  if version[KIND] == ROW and version[NAME] ~= '' then index.take_back(version[NAME], index.ROW .. rater) end
  to_merge[#to_merge + 1] = i
  items_to_merge[#to_merge] = item
end

local function add_to_page(page, item, first, last)
  local stored, added = page.stored, pages.additions(page)
  local from = start_of(first)
  local may_be_excluded = exclusions.exist and (has_excluded_user or exclusions.name_item(item))
  if stored ~= '' or must_look_beyond_pages or may_be_excluded then
    local start = from
    for i = first, last do
      local next_start = unpack_bytes('<I4', starts, 4 * i + 1)
      local rater = sub(text, start, start + DIGEST - 1)
      if find(stored, rater, 1, true)
        or (may_be_excluded and is_excluded(item, rater, start))
        or (must_look_beyond_pages and not is_new(item, rater, start))
      then
        take_back(i, item)
        added[#added + 1] = sub(text, from, start - 1)
        from = next_start
      end
      start = next_start
    end
  end
  added[#added + 1] = sub(text, from, start_of(last + 1) - 1)
end

local function add_to_item(item, first, last)
  local coming = start_of(last + 1) - start_of(first)
  while first <= last do
    local page = pages.at(item, unpack_bytes('>I4', text, start_of(first)), coming)
    local within, beyond = first, last + 1 -- a binary search for the page's last entry
    while page.path ~= '' and beyond - within > 1 do
      local middle = (within + beyond - (within + beyond) % 2) / 2
      if unpack_bytes('>I4', text, start_of(middle)) < page.high then within = middle else beyond = middle end
    end
    add_to_page(page, item, first, beyond - 1)
    first = beyond
  end
end

local to_search = {}

local function merge(i, item)
  local version, rater = entries.decode(text, start_of(i))
  if version[KIND] == ROW then
    rows.apply(item, rater, version)
  elseif version[KIND] == UNNAMED then
    if erased.get(rater) then return histograms.count(item, version[VOTE], 0) end
    if groups.add(item, rater, version) and byte(flags, i) == IS_USER then index.add(rater, item) end
  elseif byte(flags, i) == IS_DEAD then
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
timeline.add(ARGV[8], given.latest_time)
index.begin_with(given.notes)
local firsts = 0
for number, run_end in ipairs(given.run_ends) do
  if run_end > firsts then add_to_item(items[number], firsts + 1, run_end) end
  firsts = run_end
end

-- 2. The rest, while there is time. Some are always done, so that the worker gets on.
for place, number in ipairs(given.items_to_merge) do
  to_merge[#to_merge + 1] = firsts + place
  items_to_merge[#to_merge] = items[number]
end
local most_work = math.max(MOST_WORK, work + MOST_WORK / 5)
local left = {}
for place, i in ipairs(to_merge) do
  if work < most_work then merge(i, items_to_merge[place]) else left[#left + 1] = i end
end

flush()
return { left, to_search }
