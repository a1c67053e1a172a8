-- Reads and changes one rater's group, and keeps the item's histograms in step with it.

local groups = {}

function groups.decode(bytes)
  if bytes == '' then return {} end
  local level = byte(bytes, DIGEST + 1)
  if level == PACKED then return cmsgpack.unpack(sub(bytes, DIGEST + 5)) end
  return { { sub(bytes, DIGEST + 2), level, UNNAMED, '', '' } }
end

do
  local function encode(rater, group)
    local first = group[1]
    if not first then return '' end
    if not group[2] and first[KIND] == UNNAMED and first[TRIAL] == '' and type(first[VOTE]) == 'number' then
      return rater .. string.char(first[VOTE]) .. first[STAMP]
    end
    local packed = cmsgpack.pack(group)
    return rater .. struct.pack('>BI3', PACKED, #packed) .. packed
  end

  local function rewrite(page, rater, stored, change, argument)
    local group = groups.decode(stored)
    histograms.count(page.item, versions.vote_of(group), -1)
    group = change(group, argument)
    histograms.count(page.item, versions.vote_of(group), 1)
    pages.put(page, rater, encode(rater, group))
  end

  function groups.read(item, rater)
    local page = pages.of(item, rater)
    local stored = pages.take(page, rater)
    if stored ~= '' then pages.put(page, rater, stored) end
    return groups.decode(stored)
  end

  function groups.replace(item, rater, group)
    local page = pages.of(item, rater)
    rewrite(page, rater, pages.take(page, rater), function() return group end)
  end

  -- Returns whether the rater is new to the item.
  function groups.add(item, rater, version)
    local page = pages.of(item, rater)
    local stored = pages.take(page, rater)
    if stored == '' and version[KIND] ~= FORMER_REVIEW then -- alone in its group, a version counts as it is
      histograms.count(item, version[VOTE], 1)
      pages.put(page, rater, encode(rater, { version }))
    else
      histograms.count(item, version[VOTE], 0)
      rewrite(page, rater, stored, versions.with, version)
    end
    return stored == ''
  end
end
