-- Leads from a digest to the items where it occurs, for the rare events that name no item, such as an erasure.
--
-- The index is only appended to, which costs no command for each rating, and a search reads one of its 64 parts.
-- A note is four bytes of the digest (its tag), then an item or ROW and a row's digest, then END. Another digest may
-- have the same tag, so whoever searches must look at what a note leads to.
-- A part is a string that takes new notes, and a list of full ones.

local index = { END = '\255', ROW = '\254' } -- no text in UTF-8 holds these bytes

do
  local PARTS = 64
  local FULL_BYTES = 7600 -- with a usual call's notes on top, this fits the 8 KiB that Redis's allocator would take anyway
  local STEP_STRINGS, MOST_WORK = 64, 8000
  local given, given_up_to = {}, {} -- by part: the worker's notes, and how far they have been looked through
  local added, rewritten = {}, {} -- by part: pieces of notes to append; full strings that have lost some

  local function part_of(digest) return byte(digest, 4) % PARTS + 1 end

  function index.tag_of(digest) return sub(digest, 5, 8) end

  local function seal(part)
    local notes = call('GET', prefix .. 'index:' .. part)
    if not notes then return end
    call('RPUSH', prefix .. 'index-full:' .. part, notes)
    call('DEL', prefix .. 'index:' .. part)
  end

  local function note_of(digest, target) return index.tag_of(digest) .. target .. index.END end

  -- Where a note that starts with these bytes lies. They may also stand inside one.
  local function find_note(notes, bytes, from)
    local start = find(notes, bytes, from, true)
    while start and start > 1 and sub(notes, start - 1, start - 1) ~= index.END do
      start = find(notes, bytes, start + 1, true)
    end
    return start
  end

  local function append(part, bytes)
    added[part] = added[part] or {}
    table.insert(added[part], bytes)
  end

  -- Starts from the notes that the worker has made, in a list by part.
  function index.begin_with(notes) given = notes end

  function index.add(digest, target) append(part_of(digest), note_of(digest, target)) end

  -- Leaves out one of the worker's notes. Call it in their order.
  function index.take_back(digest, target)
    local part, note = part_of(digest), note_of(digest, target)
    local from = given_up_to[part] or 1
    local start = find_note(given[part], note, from)
    append(part, sub(given[part], from, start - 1))
    given_up_to[part] = start + #note
  end

  function index.flush()
    for _, change in ipairs(rewritten) do call('LSET', unpack(change)) end
    for part = 1, PARTS do
      local notes = given[part] or ''
      if added[part] then notes = table.concat(added[part]) .. sub(notes, given_up_to[part] or 1) end
      if notes ~= '' and call('APPEND', prefix .. 'index:' .. part, notes) >= FULL_BYTES then seal(part) end
    end
  end

  -- Returns the notes without those that `visit` is done with.
  local function search_notes(notes, digest, visit)
    local tag, kept, from = index.tag_of(digest), {}, 1
    local start = find_note(notes, tag, 1)
    while start do
      local skipped = sub(notes, start + 4, start + 4) == index.ROW and DIGEST + 1 or 0
      local finish = find(notes, index.END, start + 4 + skipped, true)
      if finish and visit(digest, sub(notes, start + 4, finish - 1)) then
        kept[#kept + 1] = sub(notes, from, start - 1)
        from = finish + 1
      end
      start = find_note(notes, tag, math.max(from, start + 1))
    end
    return from == 1 and notes or table.concat(kept) .. sub(notes, from)
  end

  -- One step of a search for digests that share a part. `visit(digest, item)` returns whether to drop the note.
  -- The cursor starts at 0. Returns the next one, which is 0 again at the end.
  function index.search(digests, cursor, visit)
    local part = part_of(digests[1])
    local key = prefix .. 'index-full:' .. part
    if cursor == 0 then seal(part) end
    for _, stored in ipairs(call('LRANGE', key, cursor, cursor + STEP_STRINGS - 1)) do
      local notes = stored
      for _, digest in ipairs(digests) do notes = search_notes(notes, digest, visit) end
      work = work + #notes * #digests / 4000
      if notes ~= stored then table.insert(rewritten, { key, cursor, notes }) end
      cursor = cursor + 1
      if work >= MOST_WORK then break end
    end
    return cursor < call('LLEN', key) and cursor or 0
  end
end
