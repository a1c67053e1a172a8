-- Ratings that a review id names. A review's versions lie in its user's group, or in a group of the review's own until
-- an event names a user. The hash `reviews` says which: it maps the review to that group's digest and the item.

local reviews = {}
local erased = cached_hash('erased')

do
  local places = cached_hash('reviews')
  local retracted = cached_hash('retracted') -- by review id alone: the stamp of the newest such event
  local has_format_1 = call('EXISTS', prefix .. 'format-1') == 1
  local DEAD = NOBODY -- in place of the group, once a user of the review is erased
  local SHARED = '\255' -- after a review id, as a field: several items have a review with that id

  local function field_of(review, item)
    local first = places.get(review)
    return first and sub(first, DIGEST + 1) ~= item and review .. item or review
  end

  local function rater_of(review, item)
    local place = places.get(field_of(review, item))
    return place and sub(place, 1, DIGEST)
  end

  local function set_rater(review, item, rater)
    local field = field_of(review, item)
    if field ~= review and not places.get(field) then
      places.set(review .. SHARED, '')
      index.add(review, item)
    end
    places.set(field, rater .. item)
  end

  local function add(item, rater, version)
    if groups.add(item, rater, version) and rater ~= version[NAME] then index.add(rater, item) end
  end

  local function with_kind(version, kind, review)
    return { version[STAMP], version[VOTE], kind, review, version[TRIAL] }
  end

  -- Takes the versions that `wanted` accepts out of a group, and returns them.
  local function take(item, rater, wanted)
    local kept, taken = {}, {}
    for _, version in ipairs(groups.read(item, rater)) do table.insert(wanted(version) and taken or kept, version) end
    if #taken > 0 then groups.replace(item, rater, kept) end
    return taken
  end

  local function take_review(item, rater, review)
    return take(item, rater, function(version) return version[NAME] == review end)
  end

  -- A copy that does not count stays behind, so that an export under way meets the review in one place or the other,
  -- and so that erasing any user whom it named finds it.
  local function move(item, review, from, to)
    for _, version in ipairs(take_review(item, from, review)) do
      add(item, to, with_kind(version, REVIEW, review))
      groups.add(item, from, with_kind(version, FORMER_REVIEW, review))
    end
  end

  -- Format 1 kept a review id in two places, unmarked: as the rater if there was no user, and as a trial's name.
  local function adopt_format_1(item, review, rater)
    local migrated = take(item, rater, function(version)
      local has_no_record = sub(version[STAMP], 8, 13) == '\0\0\0\0\0\0'
      return has_no_record and (rater == review or version[TRIAL] == review)
    end)
    for _, version in ipairs(migrated) do groups.add(item, rater, with_kind(version, REVIEW, review)) end
    if #migrated > 0 then set_rater(review, item, rater) end
  end

  local function find_rater(review, item, named)
    for _, rater in ipairs(has_format_1 and { review, named } or {}) do
      if not rater_of(review, item) then adopt_format_1(item, review, rater) end
    end
    return rater_of(review, item)
  end

  -- Of two users whom one review names, the one with the smaller digest has it, whichever came first.
  local function outranks(user, other)
    return struct.unpack('>I6', user) < struct.unpack('>I6', other)
  end

  function reviews.prefetch(names)
    places.prefetch(names)
    retracted.prefetch(names)
  end

  function reviews.kill(item, review)
    local rater = rater_of(review, item)
    if rater == DEAD then return end
    if rater then take_review(item, rater, review) end
    take_review(item, review, review)
    set_rater(review, item, DEAD)
  end

  -- Records where a review will lie, unless something is known of it. Returns whether it did.
  function reviews.begin(item, rater, review)
    if has_format_1 or places.get(review) or retracted.get(review) then return false end
    places.set(review, rater .. item)
    return true
  end

  -- `named` is the event's user, or the review itself if it names none.
  function reviews.apply(item, named, version)
    local review = version[NAME]
    local rater = find_rater(review, item, named)
    if rater == DEAD or erased.get(named) or (rater and erased.get(rater)) then
      histograms.count(item, version[VOTE], 0)
      return reviews.kill(item, review)
    end
    if not rater then
      rater = named
      set_rater(review, item, rater)
      local stamp = retracted.get(review)
      if stamp then add(item, rater, { stamp, false, REVIEW, review, '' }) end
    elseif named ~= rater and named ~= review then
      if rater == review or outranks(named, rater) then
        move(item, review, rater, named)
        rater = named
        set_rater(review, item, rater)
      else
        add(item, named, with_kind(version, FORMER_REVIEW, review))
      end
    end
    add(item, rater, version)
  end

  -- Applies the newest retraction by review id alone to the item's review, if it has one with that id.
  function reviews.retract_on(review, item)
    if not find_rater(review, item) then return end
    reviews.apply(item, review, { retracted.get(review), false, REVIEW, review, '' })
  end

  -- A retraction by review id alone. Returns whether the index may know of more items with such a review.
  function reviews.retract(review, stamp)
    local stored = retracted.get(review)
    if not stored or is_older(stored, stamp) then retracted.set(review, stamp) end
    local first = places.get(review)
    if first then reviews.retract_on(review, sub(first, DIGEST + 1)) end
    return has_format_1 or places.get(review .. SHARED)
  end

  function reviews.flush()
    places.flush()
    retracted.flush()
  end
end
