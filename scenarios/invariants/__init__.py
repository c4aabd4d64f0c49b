"""Users' invariants in CEL: `program` compiles and runs one, and `analysis` finds what it reads and may not do."""
