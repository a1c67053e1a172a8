-- Writes all that a script has changed. Redis cannot undo a script that fails halfway, so histograms go first: they are
-- all read before any is written, and a damaged one then stops the script with nothing stored.

local function flush()
  histograms.flush()
  timeline.flush()
  pages.flush()
  index.flush()
  reviews.flush()
  rows.flush()
  erased.flush()
end
