"""Where jobs run: `local` on this machine's cores, and `cluster` on Dask. `turns` is what the two have in common."""
