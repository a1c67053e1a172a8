#!lua flags=no-writes
-- Reads the ratings that count, with their times. It stops after a few thousand, so a large item takes several calls.
--
-- ARGV[3]  the earliest time that is wanted, in microseconds
-- ARGV[4]  the tasks: for each item its name and the paths of the pages to read
-- Reply    the id of the timeline's last entry; the ratings as a part of the timeline; and for each item that it got
--          to, the paths still to do

local MOST_WORK = 12000

timeline.since = tonumber(ARGV[3])
local left = {}
for _, task in ipairs(cmsgpack.unpack(ARGV[4])) do
  local item, paths = unpack(task)
  if work >= MOST_WORK then break end
  groups.walk(item, paths, MOST_WORK, function(rater, group)
    local vote, stamp = groups.counted(group)
    timeline.note(item, rater, stamp, vote, 1)
    work = work + #group
  end, timeline.wants)
  left[#left + 1] = paths
end
return { call('GET', prefix .. 'timeline-head') or '0-0', timeline.content(), left }
