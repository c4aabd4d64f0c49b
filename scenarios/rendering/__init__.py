"""Kustomizations, Helm charts and other templates, turned into trees that point at their source files.

The user's own `kustomize` and `helm` do the rendering, but never in the user's folder. `kustomizations` and `charts`
first read what the program would read, and copy it to a `stage` less whatever would download something or run a
plug-in. `places` and `patch_places` lead from the output back to the sources. `templates` needs no program.
"""
