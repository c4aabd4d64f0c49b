"""`fix`: the smallest sets of behaviors that remove a violation."""
