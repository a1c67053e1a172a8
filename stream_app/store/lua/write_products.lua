#!lua
-- Stores records of the catalogue. The latest for an item stands, so writing one again changes nothing.
--
-- The hash `catalog` maps an item to a stamp and its record as JSON, or to a stamp alone once it is removed.
-- A tombstone names only a key, so `catalog-keys` maps a key to the stamps of its latest record and its latest
-- tombstone, and the item that the record named.
--
-- ARGV[4]  the records, as `Product` in products.py describes them
-- ARGV[5]  1 if a key is a database row, which names one item at a time
-- ARGV[6]  members for the set `catalog-history`
-- Reply    1; nil if fenced

if not pass_fence() then return end

local STAMP_BYTES = 20
local NEVER = string.rep('\0', STAMP_BYTES)
local records, are_rows = cmsgpack.unpack(ARGV[4]), ARGV[5] == '1'
local catalog, keys = cached_hash('catalog'), cached_hash('catalog-keys')
local changed = {}

-- A change event may leave out a large value that it did not change.
local function completed(document, unchanged, stored)
  local earlier = stored and #stored > STAMP_BYTES and cjson.decode(sub(stored, STAMP_BYTES + 1)) or {}
  for _, field in ipairs(unchanged) do
    if earlier[field] then
      local separator = document == '{}' and '' or ','
      document = '{' .. cjson.encode(field) .. ':' .. cjson.encode(earlier[field]) .. separator .. sub(document, 2)
    end
  end
  return document
end

local function put(item, stamp, document, unchanged)
  local stored = catalog.get(item)
  if item == '' or (stored and not is_older(stored, stamp)) then return end
  if unchanged and #unchanged > 0 then document = completed(document, unchanged, stored) end
  catalog.set(item, stamp .. document)
  changed[#changed + 1] = { item, document }
end

local function note_key(key, item, stamp)
  local named_at, removed_at, named = struct.unpack('c20c20', keys.get(key) or NEVER .. NEVER)
  named = sub(keys.get(key) or '', named)
  if item == '' then
    if is_older(removed_at, stamp) then removed_at = stamp end
  elseif is_older(named_at, stamp) then
    if are_rows and named ~= item then put(named, stamp, '') end
    named_at, named = stamp, item
  elseif are_rows and named ~= item then
    put(item, named_at, '')
  end
  if is_older(named_at, removed_at) then put(named, removed_at, '') end
  keys.set(key, named_at .. removed_at .. named)
end

local items, named_keys = {}, {}
for i, record in ipairs(records) do items[i], named_keys[i] = record[1], record[2] end
catalog.prefetch(items)
keys.prefetch(named_keys)
for _, record in ipairs(records) do
  local item, key, stamp, document, unchanged = unpack(record)
  put(item, stamp, document, unchanged)
  if key ~= '' then note_key(key, item, stamp) end
end

catalog.flush()
keys.flush()
in_runs('SADD', prefix .. 'catalog-history', cmsgpack.unpack(ARGV[6]))
if #changed > 0 then tell_ranker({ products = changed }) end
return 1
