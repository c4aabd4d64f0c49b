"""What the scenario format has and the model cannot run: nothing."""

UNBUILT: dict[str, str] = {}
