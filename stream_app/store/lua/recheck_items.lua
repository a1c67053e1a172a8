#!lua
-- One step of bringing items' ratings into line with the exclusions. Taking a step again changes nothing.
--
-- ARGV[4]  the tasks: for each item its name, the earliest time that may be affected, and the paths of the pages to read
-- Reply    for each item that it got to, the paths still to do; nil if fenced

if not pass_fence() then return end

local MOST_WORK = 12000

local left = {}
for _, task in ipairs(cmsgpack.unpack(ARGV[4])) do
  local item, earliest, paths = unpack(task)
  if work >= MOST_WORK then break end
  local function recheck(rater, group) groups.recheck(item, rater, group) end
  groups.walk(item, paths, MOST_WORK, recheck, function(time) return time >= earliest end)
  left[#left + 1] = paths
end
flush()
return left
