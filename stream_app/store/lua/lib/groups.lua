-- Reads and changes one rater's group of versions, and keeps the item's histograms and the timeline in step with it.

local groups = {}

-- The vote that the group adds to the counts and its stamp, or false. This goes by the stored mark and not by the
-- exclusions, so that what is taken out of the counts is what was put in, also while a recheck is under way.
function groups.counted(group)
  if group.excluded then return false end
  return versions.vote_of(group)
end

do
  local function should_be_excluded(item, rater, group)
    if not exclusions.exist then return false end
    local vote, stamp = versions.vote_of(group)
    if not vote then return false end
    return exclusions.cover(item, group[1][KIND] == ROW and group[1][NAME] or rater, stamp)
  end

  local function count(item, rater, group, times)
    local vote, stamp = groups.counted(group)
    histograms.count(item, vote, times)
    timeline.note(item, rater, stamp, vote, times)
  end

  -- The group, and a function that puts another in its place. Call that before anything else changes the page.
  function groups.open(item, rater)
    local page = pages.of(item, rater)
    local piece, first, last = pages.find(page, rater)
    local group = piece and entries.decode_all(page[piece], first, last) or {}
    work = work + 15 + 5 * #group + page.bytes / 256

    local function replace(changed)
      count(item, rater, group, -1)
      changed.excluded = should_be_excluded(item, rater, changed) or nil
      local bytes = entries.encode_all(rater, changed)
      if piece then pages.replace(page, piece, first, last, bytes) else pages.add(page, bytes) end
      count(item, rater, changed, 1)
    end

    return group, replace
  end

  -- Calls `visit(rater, group)` for the groups of the item's pages, by the raters' positions, until `most_work` is done.
  -- `paths` is a stack of the pages to read, and is left with those still to do. With `wants`, a group is passed over
  -- unless it accepts the time of the newest version, and whether that is the only one.
  function groups.walk(item, paths, most_work, visit, wants)
    while #paths > 0 and work < most_work do
      local path = table.remove(paths)
      local page = pages.read(item, path)
      if not page then
        for digit = 3, 0, -1 do paths[#paths + 1] = path .. digit end
      end
      local first, start = 1, 1
      while page and start <= #page do
        local rater, lead, time = unpack_bytes('>c12Bi7', page, start)
        local is_alone = start == first
        start = lead < DETAILED and start + PLAIN_BYTES or entries.pass_to(page, start, start + 1)
        if sub(page, start, start + DIGEST - 1) ~= rater then
          if not wants or wants(time, is_alone) then visit(rater, entries.decode_all(page, first, start - 1)) end
          first = start
        end
        work = work + 1
      end
    end
  end

  function groups.read(item, rater) return (groups.open(item, rater)) end

  function groups.replace(item, rater, group)
    local _, replace = groups.open(item, rater)
    replace(group)
  end

  -- Brings a group, as it was just read, into line with the exclusions.
  function groups.recheck(item, rater, group)
    work = work + 4 * #group
    if should_be_excluded(item, rater, group) ~= (group.excluded or false) then groups.replace(item, rater, group) end
  end

  -- Returns whether the rater is new to the item.
  function groups.add(item, rater, version)
    local group, replace = groups.open(item, rater)
    local changed = versions.with(group, version)
    histograms.count(item, version[VOTE], 0)
    if changed ~= group then replace(changed) end
    return #group == 0
  end
end
