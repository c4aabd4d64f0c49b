"""From a team's own manifests to what is wrong with them, and to the scenarios that look for more.

`estate` is the real cluster. `placement`, `capacity`, `budgets` and `traps` judge it at its real size, with no search.
`reduction` shrinks it, `plans` makes scenarios of that, and `drains` names the field to blame if one of them fails.
"""
