-- An item's ratings lie in pages: strings of entries, in which each rater's entries stand together. A page that
-- outgrows PAGE_BYTES is replaced by four, each with a quarter of its raters, so a lookup reads one short page however
-- many ratings the item has. Pages are written whole, because Redis doubles the room of a string that is appended to.
--
-- A rater's position is the number in the first four bytes of its digest. A page has those from `low` up to `high`.

local pages = {}

do
  local PAGE_BYTES, SPLIT, POSITIONS = 2048, '*', 2 ^ 32
  local key_prefix = prefix .. 'ratings:'
  local roots, loaded = {}, {}

  local function new_page(item, path, low, high)
    local key = key_prefix .. path .. ':' .. item
    local page = { key = key, item = item, path = path, low = low, high = high, stored = '', added = false, parts = false }
    loaded[#loaded + 1] = page
    return page
  end

  local function load(item, path, low, high)
    local page = new_page(item, path, low, high)
    page.stored = call('GET', page.key) or ''
    page.parts = page.stored == SPLIT and {}
    work = work + 5 + #page.stored / 128
    return page
  end

  local function part_of(page, digit, open)
    local width = (page.high - page.low) / 4
    local low = page.low + digit * width
    page.parts[digit] = page.parts[digit] or open(page.item, page.path .. digit, low, low + width)
    return page.parts[digit]
  end

  -- All of the page's entries, as one string.
  local function whole(page)
    if page.added and #page.added > 0 then
      page.stored = page.stored .. table.concat(page.added)
      page.added = {}
    end
    return page.stored
  end

  -- The list of bytes that will be added to the page.
  function pages.additions(page)
    page.added = page.added or {}
    return page.added
  end

  local function split(page)
    local text, start = whole(page), 1
    local width = (page.high - page.low) / 4
    work = work + #text / 64
    page.stored, page.added, page.parts = SPLIT, {}, {}
    local additions = {}
    for digit = 0, 3 do additions[digit] = pages.additions(part_of(page, digit, new_page)) end
    while start <= #text do
      -- Entries were added in order, so neighbours often go to the same part, and are cut out together.
      local first = start
      local position, lead = struct.unpack(POSITION_AND_LEAD, text, start)
      local digit = math.floor((position - page.low) / width)
      local low = page.low + digit * width
      repeat
        start = start + (lead < DETAILED and PLAIN_BYTES or entries.size(text, start))
        if start > #text then break end
        position, lead = struct.unpack(POSITION_AND_LEAD, text, start)
      until position < low or position >= low + width
      local added = additions[digit]
      added[#added + 1] = sub(text, first, start - 1)
    end
  end

  -- The page for a position. Pages that the item's `coming` bytes would overfill are split first, as that is cheaper.
  function pages.at(item, position, coming)
    local page = roots[item]
    if not page then
      page = load(item, '', 0, POSITIONS)
      roots[item] = page
    end
    while true do
      if not page.parts then
        if #whole(page) + coming <= PAGE_BYTES or coming < PAGE_BYTES / 4 then return page end
        split(page)
      end
      coming = coming / 4
      page = part_of(page, math.floor((position - page.low) / (page.high - page.low) * 4), load)
    end
  end

  function pages.of(item, rater) return pages.at(item, struct.unpack('>I4', rater), 0) end

  -- Where the rater's entries start and end in `page.stored`, if it has any.
  function pages.find(page, rater)
    local text, start = whole(page), 1
    local found = find(text, rater, 1, true)
    while found and start ~= found do -- the same bytes may also stand inside an entry
      start = start + (byte(text, start + DIGEST) < DETAILED and PLAIN_BYTES or entries.size(text, start))
      if start > found then found = find(text, rater, start, true) end
    end
    if not found then return end
    repeat start = start + entries.size(text, start) until sub(text, start, start + DIGEST - 1) ~= rater
    return found, start - 1
  end

  function pages.replace(page, first, last, bytes)
    pages.additions(page)
    page.stored = sub(page.stored, 1, first - 1) .. bytes .. sub(page.stored, last + 1)
  end

  -- A page's entries, or nil if it is split.
  function pages.read(item, path)
    local page = load(item, path)
    return not page.parts and page.stored or nil
  end

  local function has_one_rater(page)
    local _, last = pages.find(page, sub(page.stored, 1, DIGEST))
    return last == #page.stored
  end

  function pages.flush()
    for _, page in ipairs(loaded) do -- which grows as pages are split
      if page.added then
        if #whole(page) > PAGE_BYTES and page.high - page.low > 1 and not has_one_rater(page) then split(page) end
        if page.stored == '' then call('DEL', page.key) else call('SET', page.key, page.stored) end
      end
    end
  end
end
