-- The exclusions in force, as write_exclusions.lua keeps them. With none, their hashes do not exist.

local exclusions = {}
local PERIOD_FIELDS, PERIOD_BYTES = '>i7i7', 14 -- from and to

do
  local users = cached_hash('excluded-users') -- digests
  local periods = cached_hash('excluded-periods') -- an item to its periods, one after another
  local sorted = {} -- by item

  -- The starts of the item's periods, rising, and for each the furthest end of those that have started by then.
  local function starts_and_ends(item)
    if not sorted[item] then
      local stored, starts, ends, end_of = periods.get(item), {}, {}, {}
      for at = 1, #stored, PERIOD_BYTES do
        local from, to = struct.unpack(PERIOD_FIELDS, stored, at)
        starts[#starts + 1] = from
        end_of[from] = math.max(to, end_of[from] or to)
      end
      table.sort(starts)
      for i, from in ipairs(starts) do ends[i] = math.max(end_of[from], ends[i - 1] or from) end
      sorted[item] = { starts, ends }
    end
    return unpack(sorted[item])
  end

  local function is_in_period(item, time)
    local starts, ends = starts_and_ends(item)
    local started, not_started = 0, #starts + 1 -- a binary search for the last period that has started
    while not_started - started > 1 do
      local middle = math.floor((started + not_started) / 2)
      if starts[middle] <= time then started = middle else not_started = middle end
    end
    return started > 0 and time < ends[started]
  end

  exclusions.exist = not (users.is_empty and periods.is_empty)
  exclusions.name_item = periods.get

  -- Whether they cover a rating with this stamp. `user` may be any rater's digest.
  function exclusions.cover(item, user, stamp)
    if users.get(user) then return true end
    return periods.get(item) and is_in_period(item, (struct.unpack('>i7', stamp))) or false
  end

  exclusions.prefetch_items = periods.prefetch
  exclusions.name_any_user = users.may_have_any
end
