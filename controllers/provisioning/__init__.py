"""Provisioning: from a pending pod to an initialized node, and the finalization of its NodeClaim.

The `provisioner` puts the `demand` that passes `validation` to the `simulation`, less any `credit`, and gives an
`account` of the answer. `static` requests claims with no simulation. Either way `creation` makes them, `lifecycle`
brings them up and `finalization` ends them. `provider` and `pool_status` are the smaller controllers around these.
"""
