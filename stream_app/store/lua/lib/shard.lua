-- What every script over a shard's ratings starts with: its settings, its fence, and commands on many fields at once.
--
-- KEYS[1]  the shard's fences
-- ARGV[1]  the shard's key prefix
-- ARGV[2]  the settings, as `ShardWriter` packs them
-- ARGV[3]  the fence: the partitions, what each one's fence must be, and what it becomes

local call = redis.call
local byte, sub, find = string.byte, string.sub, string.find
local unpack_bytes = struct.unpack

local prefix = ARGV[1]
local settings = cmsgpack.unpack(ARGV[2])

local DIGEST = 12 -- bytes
local NOBODY = string.rep('\0', DIGEST)
local WHOLE = 1000 -- one rating, in the units of a share

-- What the script has done or has let itself in for, in about half microseconds. A script that could run long looks
-- at this to know when to stop, since Redis's clock stands still during a script.
local work = 0

-- Runs a command on any number of arguments, though unpack() stops at 8,000. `key` is nil if they hold the keys.
local function in_runs(command, key, arguments)
  local RUN = 4000
  local replies = {}
  for first = 1, #arguments, RUN do
    local last = math.min(first + RUN - 1, #arguments)
    local reply
    if key then
      reply = call(command, key, unpack(arguments, first, last))
    else
      reply = call(command, unpack(arguments, first, last))
    end
    if #arguments <= RUN then return reply end
    for i = 1, type(reply) == 'table' and #reply or 0 do replies[first + i - 1] = reply[i] end
  end
  return replies
end

-- The values of a column of bytes, each in that format.
local function column(format, bytes)
  local values = { unpack_bytes(string.rep(format, #bytes / struct.size(format)), bytes) }
  values[#values] = nil -- where it stopped reading
  return values
end

-- Whether this call directly follows the writer's last one. It does not if another worker has claimed a partition,
-- if Redis has lost a call, or if this one is a repeat. Then the script must write nothing and reply with nil.
local function pass_fence()
  local partitions, expected, following = unpack(cmsgpack.unpack(ARGV[3]))
  local stored = in_runs('HMGET', KEYS[1], partitions)
  local fences = {}
  for i, partition in ipairs(partitions) do
    if stored[i] ~= expected[i] then return false end
    fences[2 * i - 1] = partition
    fences[2 * i] = following
  end
  in_runs('HSET', KEYS[1], fences)
  return true
end

-- A hash that is read with one command and written with one, since a command costs more than its fields.
local function cached_hash(name)
  local key = prefix .. name
  local length = call('HLEN', key)
  local is_all_read = length == 0
  local values, changed, size = {}, {}, 0
  local hash = { is_empty = length == 0 }

  local function read_all()
    local flat = call('HGETALL', key)
    for i = 1, #flat, 2 do values[flat[i]] = flat[i + 1] end
    is_all_read = true
  end

  -- Call this and the next before `set`.
  function hash.prefetch(fields)
    if is_all_read then return end
    if 2 * length <= #fields then return read_all() end
    local replies = in_runs('HMGET', key, fields)
    for i = 1, #fields do values[fields[i]] = replies[i] end
  end

  -- Whether any of these digests, which come as one string, may be a field.
  function hash.may_have_any(digests)
    local FEW = 100 -- fields, which cost less to look for in the string than it does to cut it up
    if length <= FEW then
      if not is_all_read then read_all() end
      for field in pairs(values) do
        if find(digests, field, 1, true) then return true end
      end
      return false
    end
    local fields = column('c12', digests)
    hash.prefetch(fields)
    for i = 1, #fields do
      if values[fields[i]] then return true end
    end
    return false
  end

  function hash.get(field)
    local value = values[field]
    if value == nil and not is_all_read then
      value = call('HGET', key, field)
      values[field] = value
    end
    return value
  end

  function hash.set(field, value)
    values[field] = value
    work = work + 4
    changed[size + 1] = field
    changed[size + 2] = value
    size = size + 2
  end

  function hash.flush() in_runs('HSET', key, changed) end

  return hash
end
