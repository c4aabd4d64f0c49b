"""Where jobs run: `local` on this machine's cores, and `cluster` on Dask, whose workers run `remote`.

`turns` is what the two have in common.
"""
