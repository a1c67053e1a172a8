#!lua
-- Announces, hides and shows items. Writing one again changes nothing.
--
-- ARGV[4]  the announcements, each an item and the boards that it names
-- ARGV[5]  the visibilities, each an item and its stamp followed by 1 to hide it or 0 to show it
-- Reply    1; nil if fenced

if not pass_fence() then return end

for _, announcement in ipairs(cmsgpack.unpack(ARGV[4])) do
  local item, boards = unpack(announcement)
  call('SADD', prefix .. 'announced:' .. TOTALS, item)
  for _, name in ipairs(boards) do
    if counts.key(name) then call('SADD', prefix .. 'announced:' .. name, item) end
  end
  histograms.count(item, { 0, boards, WHOLE }, 0)
end

local hidden = {}
for _, change in ipairs(cmsgpack.unpack(ARGV[5])) do
  local item, visibility = unpack(change)
  local stored = call('HGET', prefix .. 'visibility', item)
  if not stored or is_older(stored, visibility) then
    call('HSET', prefix .. 'visibility', item, visibility)
    hidden[#hidden + 1] = { item, byte(visibility, -1) == 1 }
  end
end

histograms.flush()
if #hidden > 0 then tell_ranker({ hidden = hidden }) end
return 1
