"""Putting a scenario, the controllers that it needs and its properties together as one model."""
