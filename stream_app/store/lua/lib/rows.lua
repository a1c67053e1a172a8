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
    local _, timestamp, partition, offset = struct.unpack(STAMP_FIELDS, stamp)
    local _, stored_timestamp, stored_partition, stored_offset = struct.unpack(STAMP_FIELDS, stored)
    if partition == stored_partition then return offset >= stored_offset end
    if timestamp ~= stored_timestamp then return timestamp > stored_timestamp end
    return partition >= stored_partition
  end

  -- The row's stored version, and its item if it counts here.
  local function look_up(row)
    local place = places.get(row)
    if not place then return end
    if sub(place, 1, 1) == ABSENT then return { sub(place, 2), false, ROW, '', '' } end
    return groups.read(place, row)[1], place
  end

  rows.prefetch = places.prefetch
  rows.flush = places.flush

  -- Records where a row will lie, unless something is known of it or its user is erased. Returns whether it did.
  function rows.begin(item, row, user)
    if places.get(row) or erased.get(user) then return false end
    places.set(row, item)
    return true
  end

  function rows.apply(item, row, version)
    histograms.count(item, version[VOTE], 0)
    local stored, stored_item = look_up(row)
    if stored then
      local older = stored
      if not follows(version[STAMP], stored[STAMP]) then
        older, version, item = version, stored, stored_item
      end
      if sub(version[STAMP], 1, 7) == NO_TIME then -- the row keeps the time of its insert
        version[STAMP] = sub(older[STAMP], 1, 7) .. sub(version[STAMP], 8)
      end
    end
    if stored_item then groups.replace(stored_item, row, {}) end
    local user = version[NAME]
    if not version[VOTE] or erased.get(user) then return places.set(row, ABSENT .. version[STAMP]) end
    groups.add(item, row, version)
    if item ~= stored_item then places.set(row, item) end
    if user ~= '' and not (stored and stored[NAME] == user) then index.add(user, index.ROW .. row) end
  end

  function rows.recheck(row)
    local _, item = look_up(row)
    if item then groups.recheck(item, row, groups.read(item, row)) end
  end

  -- Removes the row if it is that user's. Returns whether the user's note of it may go.
  function rows.erase(row, user)
    local version, item = look_up(row)
    local owner = version and version[NAME] or ''
    if owner == user then
      groups.replace(item, row, {})
      places.set(row, ABSENT .. version[STAMP])
    end
    return owner == user or index.tag_of(owner) ~= index.tag_of(user)
  end
end
