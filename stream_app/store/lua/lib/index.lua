-- Leads from a digest to the items where it occurs, for the rare events that name no item, such as an erasure.
--
-- The index is only appended to, which costs no command for each rating, and a search reads one of its 64 parts.
-- A note is four bytes of the digest, an item, and END. Another digest may have the same four bytes, so whoever
-- searches must look at what a note leads to. A part is a string that takes new notes, and a list of full ones.

local index = {}

do
  local PARTS, END = 64, '\255' -- no text in UTF-8 holds that byte
  local FULL_BYTES = 7600 -- with one more call's notes, this fits the 8 KiB that Redis's allocator would take anyway
  local STEP_STRINGS, STEP_NOTES = 32, 300
  local added = {}

  local function seal(part)
    local notes = call('GET', prefix .. 'index:' .. part)
    if not notes then return end
    call('RPUSH', prefix .. 'index-full:' .. part, notes)
    call('DEL', prefix .. 'index:' .. part)
  end

  function index.add(digest, item)
    local part = byte(digest) % PARTS
    local notes = added[part]
    if not notes then
      notes = {}
      added[part] = notes
    end
    local size = #notes
    notes[size + 1] = sub(digest, 2, 5)
    notes[size + 2] = item
    notes[size + 3] = END
  end

  function index.flush()
    for part, notes in pairs(added) do
      if call('APPEND', prefix .. 'index:' .. part, table.concat(notes)) >= FULL_BYTES then seal(part) end
    end
  end

  -- Returns the notes without those that `visit` is done with, and how many it was shown.
  local function search_notes(notes, digest, visit)
    local tag, visits = sub(digest, 2, 5), 0
    local start = find(notes, tag, 1, true)
    while start do
      local finish = (start == 1 or byte(notes, start - 1) == 255) and find(notes, END, start + 4, true)
      visits = visits + 1
      if finish and visit(digest, sub(notes, start + 4, finish - 1)) then
        notes = sub(notes, 1, start - 1) .. sub(notes, finish + 1)
      else
        start = start + 1
      end
      start = find(notes, tag, start, true)
    end
    return notes, visits
  end

  -- One step of a search for digests that share a part. `visit(digest, item)` returns whether to drop the note.
  -- The cursor starts at 0. Returns the next one, which is 0 again at the end.
  function index.search(digests, cursor, visit)
    local part = byte(digests[1]) % PARTS
    local key = prefix .. 'index-full:' .. part
    if cursor == 0 then seal(part) end
    local visits = 0
    for _, stored in ipairs(call('LRANGE', key, cursor, cursor + STEP_STRINGS - 1)) do
      local notes = stored
      for _, digest in ipairs(digests) do
        local more
        notes, more = search_notes(notes, digest, visit)
        visits = visits + more
      end
      if notes ~= stored then call('LSET', key, cursor, notes) end
      cursor = cursor + 1
      if visits >= STEP_NOTES then break end
    end
    return cursor < call('LLEN', key) and cursor or 0
  end
end
