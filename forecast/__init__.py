"""`why` and `plan`: what Karpenter will do with one cluster, at its real size.

`inputs` reads it, and `live` starts the model on it. `why` asks the controllers about its `pending` pods and its
`nodes`. `plan` turns manifests into `changes`, follows them in a `projection`, and searches them for `races`.
`scopes` narrows what controllers list, which keeps a projection quick.
"""
