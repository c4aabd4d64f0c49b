"""Results as plain data, and their formats. Nothing here knows the model.

- The data: a `report` holds each run's `result` with its `moves`, and `findings`, a `comparison` or `fixes`.
- The formats: `console`, and those that `formats` lists: `json_report`, `html`, `markdown`, `junit` and `sarif`.
- What they share: `wording`, `expectations`, and the passed and failed `cases` of the last two.
- JSON is read back by `json_reader`. `json_layout` and `json_additions` say which keys it has.
"""
