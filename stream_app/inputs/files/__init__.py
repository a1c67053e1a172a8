"""Files of ratings, read by the same rules as a topic.

`sources` opens files or a frame, `batches` finds their fields, and `scan` gives them to the mapper. `histograms`,
`events` and `trials` each make one thing of the table of changes that results.

A table of anything else takes only the first two steps, as in `predictions` and `catalog`:
`Opener(names).read(path, reader)` gives the reader each source, and `batches_of(source, layouts)` its columns, whatever
the file's form.
"""
