-- Ratings that are database rows. A row has a group of its own, with one version, whose name is the row's user.
-- A delete names no item and an update may change it, so the hash `rows` maps each row to its item. For a row that
-- counts nowhere on this shard it holds ABSENT and the stamp of the change, which keeps older changes out.

local rows = {}

do
  local places = cached_hash('rows')
  local ABSENT = '\255' -- no item starts with it
  local NOTE = '\254' -- in the index, before a row's digest in hexadecimal where an item would be
  local NO_TIME = struct.pack('>i7', -2 ^ 53)
  local HEX = string.rep('%02x', DIGEST)

  -- The log orders one partition's changes, and their records' timestamps order those of two partitions.
  local function follows(stamp, stored, is_resent)
    local _, timestamp, partition, offset = struct.unpack(STAMP_FIELDS, stamp)
    local _, stored_timestamp, stored_partition, stored_offset = struct.unpack(STAMP_FIELDS, stored)
    local offset_unknown = is_resent and stored_offset == 0 -- format 1 kept none
    if partition == stored_partition and not offset_unknown then return offset >= stored_offset end
    if timestamp ~= stored_timestamp then return timestamp > stored_timestamp end
    return partition >= stored_partition
  end

  -- The row's stamp, item and user, as far as it has any.
  local function look_up(row)
    local place = places.get(row)
    if not place then return end
    if sub(place, 1, 1) == ABSENT then return sub(place, 2) end
    local version = groups.read(place, row)[1]
    return version[STAMP], place, version[NAME]
  end

  rows.prefetch = places.prefetch
  rows.flush = places.flush

  function rows.apply(item, row, version, is_resent)
    local stored_stamp, stored_item, stored_user = look_up(row)
    local user = version[NAME]
    local counts = version[VOTE] and not (user ~= '' and erased.get(user))
    if stored_stamp then
      histograms.count(item, version[VOTE], 0)
      if not follows(version[STAMP], stored_stamp, is_resent) then return end
      if sub(version[STAMP], 1, 7) == NO_TIME then -- the row keeps the time of its insert
        version[STAMP] = sub(stored_stamp, 1, 7) .. sub(version[STAMP], 8)
      end
    end
    if stored_item then groups.replace(stored_item, row, {}) end
    if not counts then
      histograms.count(item, version[VOTE], 0)
      return places.set(row, ABSENT .. version[STAMP])
    end
    groups.add(item, row, version)
    if item ~= stored_item then places.set(row, item) end
    if user ~= '' and user ~= stored_user then index.add(user, NOTE .. string.format(HEX, byte(row, 1, DIGEST))) end
  end

  -- The row that a note of the index leads to, or nil if it leads to an item.
  function rows.noted(target)
    if sub(target, 1, 1) ~= NOTE then return end
    return (string.gsub(sub(target, 2), '..', function(pair) return string.char(tonumber(pair, 16)) end))
  end

  -- Removes the row if it is that user's. Returns whether the user's note of it may go.
  function rows.erase(row, user)
    local stamp, item, owner = look_up(row)
    if owner == user then
      groups.replace(item, row, {})
      places.set(row, ABSENT .. stamp)
    end
    return owner == user or not owner or sub(owner, 2, 5) ~= sub(user, 2, 5)
  end
end
