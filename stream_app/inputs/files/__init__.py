"""Files of ratings, read by the same rules as a topic.

`sources` opens files or a frame as `tables` or `json_files`,
`batches` finds their fields, and `scan` gives them to the mapper. `histograms`, `events` and `trials` each make one thing of the table of changes that results.
"""
