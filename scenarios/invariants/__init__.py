"""Users' invariants in CEL.

`program` compiles and runs one. `syntax` gives its tree, and `analysis` checks that and finds the fields that it reads.
"""
