"""YAML as kubectl reads it, with a file and a line for every value."""
