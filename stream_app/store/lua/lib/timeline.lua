-- Notes ratings with their times as they begin or cease to count, in the parts that timeline.py describes.

local timeline = {}

do
  local items, votes, records = {}, {}, {}
  local item_numbers, vote_numbers = {}, {}
  local given = ''

  -- The earliest time that the ranker has a use for, if any.
  timeline.since = settings.live and tonumber((call('GET', prefix .. 'timeline-since')))

  local function number_of(value, values, numbers)
    if not numbers[value] then
      numbers[value] = #values
      values[#values + 1] = value
    end
    return numbers[value]
  end

  function timeline.wants(time) return timeline.since and time >= timeline.since end

  function timeline.note(item, rater, stamp, vote, times)
    if not (vote and timeline.wants(unpack_bytes('>i7', stamp))) then return end
    local item_number = number_of(item, items, item_numbers)
    local vote_number = number_of(type(vote) == 'table' and cmsgpack.pack(vote) or vote, votes, vote_numbers)
    records[#records + 1] = struct.pack('>c7bc4HH', stamp, times, rater, item_number, vote_number)
    work = work + 2
  end

  -- Starts from the part that the worker has made.
  function timeline.begin_with(part, latest_time)
    if timeline.wants(latest_time) then given = part end
  end

  -- Both parts, one after another.
  function timeline.content()
    local noted = #records > 0 and cmsgpack.pack({ items, votes, table.concat(records) }) or ''
    return given .. noted
  end

  function timeline.flush()
    if given ~= '' or #records > 0 then append_to_stream('timeline', timeline.content()) end
  end
end
