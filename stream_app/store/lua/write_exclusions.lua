#!lua
-- Stores exclusions and inclusions. Writing one again changes nothing. Ratings that come later obey them at once, and
-- recheck_items.lua and recheck_users.lua then bring the stored ones into line.
--
-- The hash `exclusions` has each target's newest state. Two more hold only what is in force; see lib/exclusions.lua.
--
-- ARGV[4]  the events, each a target and a state as ratings/exclusions.py describes them
-- Reply    1; nil if fenced

if not pass_fence() then return end

local function set_field(hash, field, value)
  if value then call('HSET', prefix .. hash, field, value) else call('HDEL', prefix .. hash, field) end
end

local function without(periods, period)
  local at = find(periods, period, 1, true)
  while at and at % PERIOD_BYTES ~= 1 do at = find(periods, period, at + 1, true) end
  return at and sub(periods, 1, at - 1) .. sub(periods, at + PERIOD_BYTES) or periods
end

local function set_period(item, period, is_excluded)
  local periods = without(call('HGET', prefix .. 'excluded-periods', item) or '', period)
  if is_excluded then periods = periods .. period end
  set_field('excluded-periods', item, periods ~= '' and periods)
end

for _, event in ipairs(cmsgpack.unpack(ARGV[4])) do
  local target, state = unpack(event)
  local stored = call('HGET', prefix .. 'exclusions', target)
  if not stored or is_older(stored, state) then
    local is_excluded = byte(state, -1) == 1
    set_field('exclusions', target, state)
    if sub(target, 1, 1) == 'u' then
      set_field('excluded-users', sub(target, 2), is_excluded and '')
    else
      set_period(sub(target, 2 + PERIOD_BYTES), sub(target, 2, 1 + PERIOD_BYTES), is_excluded)
    end
  end
end
return 1
