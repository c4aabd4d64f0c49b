"""From a pod with nowhere to go to an initialized node."""
