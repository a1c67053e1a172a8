-- An item's ratings lie in pages: strings of entries, in which each rater's entries stand together. A page that
-- outgrows PAGE_BYTES is replaced by four, each with a quarter of its raters, so a lookup reads one short page however
-- many ratings the item has. Pages are written whole, because Redis doubles the room of a string that is appended to.
--
-- A rater's position is the number in the first four bytes of its digest. A page has those from `low` up to `high`.
--
-- Lua hashes every byte of each new string. So a script holds a page as a list of pieces, each with the entries of
-- some raters, and joins them only to write it.

local pages = {}

do
  local PAGE_BYTES, SPLIT, POSITIONS = 2048, '*', 2 ^ 32
  local MOST_PIECES = 8 -- to search one by one
  local SPLITTING_WORK = 1 / 16 -- for each byte
  local key_prefix = prefix .. 'ratings:'
  local roots, to_write = {}, {}

  local function key_of(item, path) return key_prefix .. path .. ':' .. item end

  local function new_page(item, path, low, high, stored)
    local bytes = #stored
    local parts = stored == SPLIT and {}
    work = work + 8 + bytes / 128
    return { stored, item = item, path = path, low = low, high = high, bytes = bytes, parts = parts, changed = false }
  end

  local function load(item, path) return call('GET', key_of(item, path)) or '' end

  -- One of the four pages below a split one. It is read from Redis, unless `stored` says what it holds.
  local function part_of(page, digit, stored)
    if not page.parts[digit] then
      local width = (page.high - page.low) / 4
      local low = page.low + digit * width
      local path = page.path .. sub('0123', digit + 1, digit + 1) -- a number would be slow to format
      page.parts[digit] = new_page(page.item, path, low, low + width, stored or load(page.item, path))
    end
    return page.parts[digit]
  end

  -- All of the page's entries, as one string.
  function pages.whole(page)
    if #page > 1 then
      page[1] = table.concat(page)
      for piece = #page, 2, -1 do page[piece] = nil end
    end
    return page[1]
  end

  local function note_change(page, more_bytes)
    local will_be_split = page.bytes <= PAGE_BYTES and page.bytes + more_bytes > PAGE_BYTES
    if will_be_split then work = work + PAGE_BYTES * SPLITTING_WORK end
    page.bytes = page.bytes + more_bytes
    if page.changed then return end
    page.changed = true
    to_write[#to_write + 1] = page
  end

  -- Adds the entries of raters that the page does not have.
  function pages.add(page, bytes)
    if bytes == '' then return end
    page[page.bytes == 0 and 1 or #page + 1] = bytes
    note_change(page, #bytes)
  end

  local function split(page)
    local text, start = pages.whole(page), 1
    local width = (page.high - page.low) / 4
    work = work + #text * SPLITTING_WORK
    page[1] = SPLIT
    page.parts = {}
    note_change(page, 0)
    for digit = 0, 3 do part_of(page, digit, '') end
    while start <= #text do
      -- Entries were added in order, so neighbours often go to the same part, and are cut out together.
      local quarters = (unpack_bytes('>I4', text, start) - page.low) / width
      local part = page.parts[quarters - quarters % 1]
      local finish = entries.pass_positions(text, start, part.low, part.high)
      pages.add(part, sub(text, start, finish - 1))
      start = finish
    end
  end

  -- Reads the first page of each item, with one command.
  function pages.prefetch(items)
    local keys = {}
    for i, item in ipairs(items) do keys[i] = key_of(item, '') end
    for i, stored in ipairs(in_runs('MGET', nil, keys)) do
      roots[items[i]] = new_page(items[i], '', 0, POSITIONS, stored or '')
    end
  end

  -- The page for a position. Pages that the item's `coming` bytes would overfill are split first, as that is cheaper.
  function pages.at(item, position, coming)
    if not roots[item] then pages.prefetch({ item }) end
    local page = roots[item]
    while true do
      if not page.parts then
        if page.bytes + coming <= PAGE_BYTES or coming < PAGE_BYTES / 4 then return page end
        split(page)
      end
      coming = coming / 4
      local quarters = (position - page.low) / (page.high - page.low) * 4
      local digit = quarters - quarters % 1
      page = page.parts[digit] or part_of(page, digit)
    end
  end

  function pages.of(item, rater) return pages.at(item, unpack_bytes('>I4', rater), 0) end

  -- The piece with the rater's entries, if it has any, and where they start and end in it.
  function pages.find(page, rater)
    if #page > MOST_PIECES then pages.whole(page) end
    for piece = 1, #page do
      local first, last = entries.find(page[piece], rater)
      if first then return piece, first, last end
    end
  end

  function pages.replace(page, piece, first, last, bytes)
    local text = page[piece]
    page[piece] = sub(text, 1, first - 1)
    page[#page + 1] = bytes
    page[#page + 1] = sub(text, last + 1)
    note_change(page, #bytes - (last - first + 1))
  end

  -- A page's entries, or nil if it is split.
  function pages.read(item, path)
    local stored = load(item, path)
    work = work + 5 + #stored / 128
    return stored ~= SPLIT and stored or nil
  end

  local function has_one_rater(text)
    local _, last = entries.find(text, sub(text, 1, DIGEST))
    return last == #text
  end

  function pages.flush()
    local written, emptied = {}, {}
    for _, page in ipairs(to_write) do -- which grows as pages are split
      local text = pages.whole(page)
      if #text > PAGE_BYTES and page.high - page.low > 1 and not has_one_rater(text) then split(page) end
      if text == '' then
        emptied[#emptied + 1] = key_of(page.item, page.path)
      else
        local size = #written
        written[size + 1] = key_of(page.item, page.path)
        written[size + 2] = page[1]
      end
    end
    in_runs('MSET', nil, written)
    in_runs('DEL', nil, emptied)
  end
end
