#!lua
-- One step of bringing users' ratings into line with the exclusions. Taking a step again changes nothing.
--
-- ARGV[4]  the cursor: 0 at first
-- ARGV[5…] the users' digests, which share a part of the index
-- Reply    the next cursor, or 0 at the end; nil if fenced

if not pass_fence() then return end

local function recheck(user, item)
  if sub(item, 1, 1) == index.ROW then
    rows.recheck(sub(item, 2))
  else
    groups.recheck(item, user, groups.read(item, user))
  end
end

local cursor = index.search({ unpack(ARGV, 5) }, tonumber(ARGV[4]), recheck)
flush()
return cursor
