#!lua
-- Frees the histograms of boards that ratings name, and keeps later ratings off them. A repeat changes nothing.
--
-- ARGV[4…] the boards
-- Reply    1; nil if fenced

if not pass_fence() then return end

local boards = { unpack(ARGV, 4) }
for _, board in ipairs(boards) do
  if call('SREM', prefix .. 'boards', board) == 1 then
    call('UNLINK', counts.key(board), prefix .. 'announced:' .. board, prefix .. 'gone:' .. board)
  end
  call('HSET', prefix .. 'board-states', board, 'retired')
end
tell_ranker({ retired = boards })
return 1
