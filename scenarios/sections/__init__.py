"""The keys of a Scenario document, a few to a module."""
