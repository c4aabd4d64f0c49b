"""The HTML report: one file that loads nothing, and that says everything with scripts off.

`page` fills the templates with `phrases`, `sections` chooses what to tell, and `gist` sums up a long trace.
`terms` explains Karpenter's words.
`sequence`, `cluster` and `plots` lay out the three pictures of a trace, and `timeline` the waves of a plan.
"""

from dovetail.reports.html.page import render_html

__all__ = ["render_html"]
