-- An entry is the bytes of one version of a rating, as encoding.py describes them.
-- A version is { stamp, vote, kind, name, trial }. A retraction's vote is false, and an absent name or trial is ''.
-- A group is a list of one rater's versions. It has `excluded` set if an exclusion keeps its vote out of the counts.

local entries = {}
local STAMP, VOTE, KIND, NAME, TRIAL = 1, 2, 3, 4, 5
local UNNAMED, REVIEW, FORMER_REVIEW, ROW = 0, 1, 2, 3

local PLAIN_BYTES = 33
local DETAILED, HAS_NAME, HAS_TRIAL, EXCLUDED = 128, 4, 8, 16 -- in an entry's lead, beside its kind

local function has(lead, flag) return lead % (2 * flag) >= flag end

local BYTES_BESIDE_VOTE = {} -- by the lead of a detailed entry
for lead = DETAILED, DETAILED + 2 * EXCLUDED - 1 do
  local digests = (has(lead, HAS_NAME) and 1 or 0) + (has(lead, HAS_TRIAL) and 1 or 0)
  BYTES_BESIDE_VOTE[lead] = PLAIN_BYTES + 2 + digests * DIGEST
end

-- From the start of an entry, on to the first start that is not before `place`.
function entries.pass_to(text, start, place)
  while start < place do
    local lead = byte(text, start + DIGEST)
    if lead < DETAILED then
      start = start + PLAIN_BYTES
    else
      local high, low = byte(text, start + PLAIN_BYTES, start + PLAIN_BYTES + 1)
      start = start + BYTES_BESIDE_VOTE[lead] + 256 * high + low
    end
  end
  return start
end

-- On to the next entry whose rater's position is not from `low` up to `high`.
function entries.pass_positions(text, start, low, high)
  repeat
    start = byte(text, start + DIGEST) < DETAILED and start + PLAIN_BYTES or entries.pass_to(text, start, start + 1)
    local position = start <= #text and unpack_bytes('>I4', text, start)
  until not position or position < low or position >= high
  return start
end

-- Where the rater's entries start and end, if it has any.
function entries.find(text, rater)
  local start = 1
  repeat -- the same bytes may also stand inside an entry
    local found = find(text, rater, start, true)
    if not found then return end
    start = entries.pass_to(text, start, found)
  until start == found
  local first = start
  repeat start = entries.pass_to(text, start, start + 1) until sub(text, start, start + DIGEST - 1) ~= rater
  return first, start - 1
end

local function decode_vote(bytes)
  if #bytes == 1 then return byte(bytes) end
  return bytes ~= '' and bytes
end

-- The version that starts there, its rater, and where the next one starts.
function entries.decode(text, start)
  local rater, lead, stamp, next_start = unpack_bytes('>c12Bc20', text, start)
  if lead < DETAILED then return { stamp, lead, UNNAMED, '', '' }, rater, next_start end
  local vote, name, trial = '', '', ''
  vote, next_start = unpack_bytes('>Hc0', text, next_start)
  if has(lead, HAS_NAME) then name, next_start = unpack_bytes('c12', text, next_start) end
  if has(lead, HAS_TRIAL) then trial, next_start = unpack_bytes('c12', text, next_start) end
  return { stamp, decode_vote(vote), lead % HAS_NAME, name, trial }, rater, next_start
end

-- The group from byte `first` to `last`.
function entries.decode_all(text, first, last)
  local group, _ = {}, nil
  local lead = byte(text, first + DIGEST)
  if lead >= DETAILED and has(lead, EXCLUDED) then group.excluded = true end
  while first <= last do group[#group + 1], _, first = entries.decode(text, first) end
  return group
end

local function encode(rater, version, flags)
  local stamp, vote, kind, name, trial = unpack(version)
  local is_level = type(vote) == 'number'
  if is_level and kind == UNNAMED and trial == '' and flags == 0 then return rater .. string.char(vote) .. stamp end
  local lead = DETAILED + kind + flags + (name ~= '' and HAS_NAME or 0) + (trial ~= '' and HAS_TRIAL or 0)
  local bytes = is_level and string.char(vote) or vote or ''
  return struct.pack('>c12Bc20Hc0', rater, lead, stamp, #bytes, bytes) .. name .. trial
end

function entries.encode_all(rater, group)
  local bytes = {}
  for i, version in ipairs(group) do bytes[i] = encode(rater, version, i == 1 and group.excluded and EXCLUDED or 0) end
  return table.concat(bytes)
end
