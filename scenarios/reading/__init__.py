"""YAML as kubectl reads it, with a file and a line for every value.

`files` gives bytes, and `syntax` makes a `tree` of them, within `limits`. `fields` reads values from that, with the
parsers in `units`, and puts each mistake in a `report`, with `suggestions`.
"""
