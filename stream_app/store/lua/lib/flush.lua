-- Writes all that a script has changed. Until then it has only read, so an error in it leaves no half of a change.

local function flush()
  pages.flush()
  index.flush()
  reviews.flush()
  rows.flush()
  erased.flush()
  histograms.flush({})
end
