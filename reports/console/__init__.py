"""Results as lines of text. Renderers take a width and yield lines; a `Screen` writes them."""
