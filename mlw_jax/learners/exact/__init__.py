"""Is a sum of powers at least a threshold? Answered as rational arithmetic would, or reported undecided.

`thresholds` answers in float32 wherever an error bound allows it, and leaves the rest to `ties`.
"""
