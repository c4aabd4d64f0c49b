"""Telling a replayed run in an operator's words. All text about writes is built here, and only on replay."""
