-- The streams that the ranker follows. Each entry names the one before it, so that the ranker notices a gap.

local function append_to_stream(name, content)
  local KEPT_SECONDS = 300 -- if unread. A ranker that takes longer to load finds a gap, and must load again.
  local key = prefix .. name
  local oldest = string.format('%.0f', (call('TIME')[1] - KEPT_SECONDS) * 1000)
  local previous = call('GET', key .. '-head') or '0-0'
  call('SET', key .. '-head', call('XADD', key, 'MINID', '~', oldest, '*', previous, content))
end

-- `update` has fields of `Update` in feed.py.
local function tell_ranker(update)
  if settings.live then append_to_stream('feed', cmsgpack.pack(update)) end
end
