-- Ratings that are database rows. A row has a group of its own, with one version, whose name is the row's user.
-- A delete names no item and an update may change it, so the hash `rows` maps each row to its item. For a row that
-- counts nowhere on this shard it holds ABSENT and the stamp of the change, which keeps older changes out.

local rows = {}

do
  local places = cached_hash('rows')
  local ABSENT = '\255' -- no item starts with it
  local NO_TIME = struct.pack('>i7', -2 ^ 53)

  -- The log orders one partition's changes, and their records' timestamps order those of two partitions.
  local function follows(stamp, stored)
    local _, timestamp, partition, offset = unpack_bytes(STAMP_FIELDS, stamp)
    local _, stored_timestamp, stored_partition, stored_offset = unpack_bytes(STAMP_FIELDS, stored)
    if partition == stored_partition then return offset >= stored_offset end
    if timestamp ~= stored_timestamp then return timestamp > stored_timestamp end
    return partition >= stored_partition
  end

  -- The row's stored version. If it counts here, also its item, and the function that replaces its group.
  local function look_up(row)
    local place = places.get(row)
    if not place then return end
    if sub(place, 1, 1) == ABSENT then return { sub(place, 2), false, ROW, '', '' } end
    local group, replace = groups.open(place, row)
    return group[1], place, replace
  end

  -- The version, with the time of the row's insert if it has no time of its own.
  local function with_time(version, older)
    if sub(version[STAMP], 1, 7) ~= NO_TIME then return version end
    return { sub(older[STAMP], 1, 7) .. sub(version[STAMP], 8), unpack(version, VOTE) }
  end

  rows.prefetch = places.prefetch
  rows.flush = places.flush

  -- Records where a row will lie, unless something is known of it. Returns whether it did.
  function rows.begin(item, row)
    if places.get(row) then return false end
    places.set(row, item)
    return true
  end

  function rows.apply(item, row, version)
    histograms.count(item, version[VOTE], 0)
    local stored, stored_item, replace = look_up(row)
    if stored and follows(version[STAMP], stored[STAMP]) then
      version = with_time(version, stored)
    elseif stored then
      version = with_time(stored, version)
      item = stored_item
    end
    local user = version[NAME]
    if not version[VOTE] or erased.get(user) then
      if stored_item then replace({}) end
      return places.set(row, ABSENT .. version[STAMP])
    end
    if item == stored_item then
      replace({ version })
    else
      if stored_item then replace({}) end
      groups.add(item, row, version)
      places.set(row, item)
    end
    if user ~= '' and not (stored and stored[NAME] == user) then index.add(user, index.ROW .. row) end
  end

  function rows.recheck(row)
    local _, item = look_up(row)
    if item then groups.recheck(item, row, groups.read(item, row)) end
  end

  -- Removes the row if it is that user's. Returns whether the user's note of it may go.
  function rows.erase(row, user)
    local version, _, replace = look_up(row)
    local owner = version and version[NAME] or ''
    if owner == user then
      replace({})
      places.set(row, ABSENT .. version[STAMP])
    end
    return owner == user or index.tag_of(owner) ~= index.tag_of(user)
  end
end
