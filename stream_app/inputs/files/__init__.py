"""Files of ratings, read by the same rules as a topic.

`sources` opens a file, `batches` finds its fields, and `scan` gives them to the mapper. `histograms`, `events` and
`trials` each make one thing of the table of changes that results.
"""
