#!lua
-- One step of erasing users who share a part of the index. Taking a step again changes nothing.
--
-- ARGV[4]  the cursor: 0 at first
-- ARGV[5…] the users' digests
-- Reply    the next cursor, or 0 once they are erased; nil if fenced

if not pass_fence() then return end

local users = { unpack(ARGV, 5) }

local function erase(user, item)
  if sub(item, 1, 1) == index.ROW then return rows.erase(sub(item, 2), user) end
  local group = groups.read(item, user)
  for _, version in ipairs(group) do
    if version[NAME] ~= '' then reviews.kill(item, version[NAME]) end
  end
  if #group > 0 then groups.replace(item, user, {}) end
  return #group > 0
end

for _, user in ipairs(users) do erased.set(user, '') end -- from now on, none of their ratings is stored
local cursor = index.search(users, tonumber(ARGV[4]), erase)
flush()
return cursor
