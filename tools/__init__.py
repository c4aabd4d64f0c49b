"""Scripts that generate files of the repository. Nothing here is part of the product."""
