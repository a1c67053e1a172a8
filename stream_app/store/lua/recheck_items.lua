#!lua
-- One step of bringing items' ratings into line with the exclusions. Taking a step again changes nothing.
--
-- ARGV[4]  the tasks: for each item its name, the times from and to that span its changed periods, and the paths
--          of the pages to read
-- Reply    for each item that it got to, the paths still to do; nil if fenced

if not pass_fence() then return end

local MOST_WORK = 12000

local left = {}
for _, task in ipairs(cmsgpack.unpack(ARGV[4])) do
  local item, from, to, paths = unpack(task)
  if work >= MOST_WORK then break end
  local function recheck(rater, group) groups.recheck(item, rater, group) end
  -- Among several versions, the one that counts may be older than the newest.
  local function may_be_affected(time, is_alone) return time >= from and (time < to or not is_alone) end
  groups.walk(item, paths, MOST_WORK, recheck, may_be_affected)
  left[#left + 1] = paths
end
flush()
return left
