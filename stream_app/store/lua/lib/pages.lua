-- An item's ratings lie in pages: strings that hold a group for each rater. A page that outgrows PAGE_BYTES is
-- replaced by four, chosen by the next two bits of the rater's digest, so a lookup reads one short page however many
-- ratings the item has. Pages are written whole, because Redis doubles the room of a string that is appended to.

local pages = {}
local PLAIN_GROUP, PACKED = 33, 255 -- the size of a plain group, and the byte after the digest in any other

do
  local PAGE_BYTES, SPLIT, DEEPEST = 2048, '*', 24
  local roots, loaded = {}, {}

  local function load(item, path)
    local key = prefix .. 'ratings:' .. path .. ':' .. item
    local page = { key = key, item = item, path = path, stored = call('GET', key) or '' }
    page.is_split = page.stored == SPLIT
    loaded[#loaded + 1] = page
    return page
  end

  local function end_of_group(text, start)
    if byte(text, start + DIGEST) ~= PACKED then return start + PLAIN_GROUP - 1 end
    return start + DIGEST + 3 + struct.unpack('>I3', text, start + DIGEST + 1)
  end

  local function groups_in(text)
    local groups, start = {}, 1
    while start <= #text do
      local finish = end_of_group(text, start)
      groups[#groups + 1] = sub(text, start, finish)
      start = finish + 1
    end
    return groups
  end

  -- The page where that rater's group lies, or would lie.
  function pages.of(item, rater)
    local page = roots[item]
    if not page then
      page = load(item, '')
      roots[item] = page
    end
    if not page.is_split then return page end
    local rest = struct.unpack('>I6', rater) / 2 ^ 48
    repeat
      rest = rest % 1 * 4
      local child = rest - rest % 1 + 1
      page[child] = page[child] or load(item, page.path .. (child - 1))
      page = page[child]
    until not page.is_split
    return page
  end

  -- Takes a group out of its page, until `put` brings it back. Returns '' if the rater has none.
  function pages.take(page, rater)
    local group = page.changed and page.changed[rater]
    if group then return group end
    local stored, start = page.stored, 1
    local found = find(stored, rater, 1, true)
    while found do -- the same bytes may also stand inside a group
      local finish = end_of_group(stored, start)
      if start == found then
        page.stored = sub(stored, 1, start - 1) .. sub(stored, finish + 1)
        return sub(stored, start, finish)
      end
      start = finish + 1
      if start > found then found = find(stored, rater, start, true) end
    end
    return ''
  end

  function pages.put(page, rater, group)
    if page.changed then
      page.changed[rater] = group
    else
      page.changed = { [rater] = group }
    end
  end

  -- A page's groups, or nil if it is split.
  function pages.read(item, path)
    local page = load(item, path)
    return not page.is_split and groups_in(page.stored) or nil
  end

  local function write_split(item, path, groups)
    local parts, sizes = { {}, {}, {}, {} }, { 0, 0, 0, 0 }
    local position = math.floor(#path / 4) + 1
    local unit = 4 ^ (3 - #path % 4)
    for i = 1, #groups do
      local bits = byte(groups[i], position) / unit % 4
      local child = bits - bits % 1 + 1
      local part = parts[child]
      part[#part + 1] = groups[i]
      sizes[child] = sizes[child] + #groups[i]
    end
    call('SET', prefix .. 'ratings:' .. path .. ':' .. item, SPLIT)
    for child, part in ipairs(parts) do
      local child_path = path .. (child - 1)
      if sizes[child] > PAGE_BYTES and #part > 1 and #child_path < DEEPEST then
        write_split(item, child_path, part)
      elseif #part > 0 then
        call('SET', prefix .. 'ratings:' .. child_path .. ':' .. item, table.concat(part))
      end
    end
  end

  local function write(page)
    local parts, count, size = { page.stored }, 1, #page.stored
    for _, group in pairs(page.changed) do
      count = count + 1
      parts[count] = group
      size = size + #group
    end
    if size == 0 then return call('DEL', page.key) end
    if size > PAGE_BYTES and #page.path < DEEPEST then
      local groups = groups_in(page.stored)
      for i = 2, count do groups[#groups + 1] = parts[i] ~= '' and parts[i] or nil end
      if #groups > 1 then return write_split(page.item, page.path, groups) end
    end
    call('SET', page.key, table.concat(parts))
  end

  function pages.flush()
    for i = 1, #loaded do
      if loaded[i].changed then write(loaded[i]) end
    end
  end
end
