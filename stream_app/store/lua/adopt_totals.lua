#!lua
-- For a migration: turns the keys that format 1 kept for each fixed board into those of the totals.
-- A repeat changes nothing.
--
-- ARGV[4…] the fixed boards
-- Reply    1; nil if fenced

if not pass_fence() then return end

local fixed = { unpack(ARGV, 4) }
if call('EXISTS', prefix .. 'format-1') == 1 then return 1 end

local function move(from, to)
  if call('EXISTS', from) == 1 then call('RENAME', from, to) end
end

for _, board in ipairs(fixed) do
  call('SREM', prefix .. 'boards', board)
  for _, set in ipairs({ 'announced:', 'gone:' }) do move(prefix .. set .. board, prefix .. set .. TOTALS) end
end
if call('SISMEMBER', prefix .. 'boards', 'all') == 1 then move(counts.key(TOTALS), counts.key('all')) end
for _, board in ipairs(fixed) do
  if board ~= 'all' then move(counts.public_key(board), counts.key(TOTALS)) end -- they are all alike
end
call('SET', prefix .. 'format-1', '')
return 1
