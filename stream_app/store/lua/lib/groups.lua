-- Reads and changes one rater's group of versions, and keeps the item's histograms in step with it.

local groups = {}

do
  -- The group, and a function that puts another in its place.
  local function open(item, rater)
    local page = pages.of(item, rater)
    local first, last = pages.find(page, rater)
    local group, start = {}, first
    while first and start <= last do
      local version, _, next_start = entries.decode(page.stored, start)
      group[#group + 1] = version
      start = next_start
    end

    work = work + 15 + 5 * #group + #page.stored / 128

    local function replace(changed)
      local bytes = {}
      for i, version in ipairs(changed) do bytes[i] = entries.encode(rater, version) end
      pages.replace(page, first or 1, last or 0, table.concat(bytes))
      histograms.count(item, versions.vote_of(group), -1)
      histograms.count(item, versions.vote_of(changed), 1)
    end

    return group, replace
  end

  function groups.read(item, rater) return (open(item, rater)) end

  function groups.replace(item, rater, group)
    local _, replace = open(item, rater)
    replace(group)
  end

  -- Returns whether the rater is new to the item.
  function groups.add(item, rater, version)
    local group, replace = open(item, rater)
    local changed = versions.with(group, version)
    histograms.count(item, version[VOTE], 0)
    if changed ~= group then replace(changed) end
    return #group == 0
  end
end
