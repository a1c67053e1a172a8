-- Which rating counts. A group holds the versions of what one rater gave one item, oldest first.
--
-- The functions here depend only on which versions a group was given, never on their order or on repeats.

local versions = {}
local STAMP_FIELDS = '>i7I6HI5' -- the event's time; its record's timestamp, partition and offset

local function is_older(stamp, other)
  local time, timestamp, partition, offset = unpack_bytes(STAMP_FIELDS, stamp)
  local other_time, other_timestamp, other_partition, other_offset = unpack_bytes(STAMP_FIELDS, other)
  if time ~= other_time then return time < other_time end
  if timestamp ~= other_timestamp then return timestamp < other_timestamp end
  if partition ~= other_partition then return partition < other_partition end
  return offset < other_offset
end

do
  local function trial_of(version)
    if settings.trials == 0 then return '' end
    if version[TRIAL] ~= '' then return version[TRIAL] end
    if version[NAME] ~= '' then return version[NAME] end
    return sub(version[STAMP], 1, 7) -- a trial with no id is known by its time
  end

  -- Whether the older version can never matter again. A review outlasts its user's retraction of everything,
  -- because it alone records whose review that is.
  local function replaces(newer, older)
    if newer[NAME] ~= older[NAME] or newer[KIND] ~= older[KIND] then return false end
    return not newer[VOTE] or (older[VOTE] and trial_of(newer) == trial_of(older))
  end

  -- The group with one more version.
  function versions.with(group, version)
    local kept, place = {}, nil
    for _, other in ipairs(group) do
      if is_older(other[STAMP], version[STAMP]) then
        if not replaces(version, other) then kept[#kept + 1] = other end
      elseif replaces(other, version) then
        return group
      else
        place = place or #kept + 1
        kept[#kept + 1] = other
      end
    end
    table.insert(kept, place or #kept + 1, version)
    if #kept > settings.most_versions then table.remove(kept, 1) end
    return kept
  end

  -- The mean of the votes' shares, rounded by largest remainder with ties to the lower level.
  local function mean_shares(votes)
    local sums, shares, order = {}, {}, {}
    for level = 1, settings.levels do sums[level] = 0 end
    for _, vote in ipairs(votes) do
      local score = unpack_vote(vote)[1]
      if type(score) == 'number' then
        sums[score + 1] = sums[score + 1] + WHOLE
      else
        for level, share in ipairs(score) do sums[level] = sums[level] + share end
      end
    end
    local left = WHOLE
    for level, sum in ipairs(sums) do
      shares[level] = math.floor(sum / #votes)
      order[level] = level
      left = left - shares[level]
    end
    table.sort(order, function(a, b)
      if sums[a] % #votes == sums[b] % #votes then return a < b end
      return sums[a] % #votes > sums[b] % #votes
    end)
    for i = 1, left do shares[order[i]] = shares[order[i]] + 1 end
    return shares
  end

  -- The vote that counts and its stamp, or false. A rating that its own retraction removed is no longer in the group.
  function versions.vote_of(group)
    local trials, newest_stamp = {}, nil
    local is_newest = true
    for i = #group, 1, -1 do
      local stamp, vote, kind = unpack(group[i])
      if kind ~= FORMER_REVIEW then
        if not vote and kind ~= REVIEW then break end -- it removes all before it
        if vote and settings.trials == 0 and (is_newest or kind == REVIEW) then return vote, stamp end
        if vote and #trials < settings.trials then
          trials[#trials + 1] = vote
          newest_stamp = newest_stamp or stamp
        end
        is_newest = false
      end
    end
    if #trials <= 1 then return trials[1] or false, newest_stamp end
    local _, boards, weight = unpack(unpack_vote(trials[1]))
    return { mean_shares(trials), boards, weight }, newest_stamp
  end
end
