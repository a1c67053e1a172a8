#!lua
-- One step of applying retractions by review id alone to the items that only the index knows of.
-- Taking a step again changes nothing.
--
-- ARGV[4]  the cursor: 0 at first
-- ARGV[5…] the reviews' digests, which share a part of the index
-- Reply    the next cursor, or 0 at the end; nil if fenced

if not pass_fence() then return end

local cursor = index.search({ unpack(ARGV, 5) }, tonumber(ARGV[4]), reviews.retract_on)
flush()
return cursor
