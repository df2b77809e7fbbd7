"""What batches runs and drives them, whatever their engine.

A `Task` is some runs of one shape. `batching` says how many go side by side, and `padding` and `teams` bring
many shapes to one, so that they share a `Program`. Its code is in `chunk`. A `Batch` calls it on one set of
lanes, and the `driver` keeps a batch going on each core or set of devices.
"""
