"""From a team's own manifests to what is wrong with them, and to the scenarios that look for more.

`survey` is the way in. It gives `diagnostics`, which the team's `settings` then rate.

- The real cluster: `inventory`, with its workloads in `apps` and what each pool can launch in `offerings`.
- Judged at the real size, with no search: `placement`, `capacity`, `queues` and `budgets`.
- Made small enough to search: `exposure` says what must be kept, and `reduction` keeps that in a `miniature`.
- Scenarios: `planner` makes `plans`, and `drains` and `traps` name the field to blame if one of them fails.
- Helpers: `packing` for limits, `timetable` for schedules, and `user_data` for what a node class hides.
"""
