"""Is a sum of powers at least a threshold? Answered as rational arithmetic would, or reported undecided.

`thresholds` answers in float32 wherever an error bound allows it, and leaves the rest to `ties`.
`signed_powers` does both for the powers of whole numbers, and its exact sum is in `long_integers`.
"""
