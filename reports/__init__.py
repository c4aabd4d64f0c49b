"""Results as plain data, and their formats. Nothing here knows the model.

- The data: a `report` holds each run's `result`, with its `moves` and any `confirmation`. It may also hold `findings`,
  a `comparison`, `fixes` or a `forecast`.
- The formats: `console`, and those that `formats` lists: `json_report`, `html`, `markdown`, `junit`, `sarif` and
  `graphml`.
- What they share: `wording`, `expectations`, the `outline` of a forecast, and the `cases` of JUnit and SARIF.
- JSON is read back by `json_reader`. `json_layout` says which keys it has.
"""
