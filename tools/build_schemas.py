"""Write the files under schemas/. Run it from the top of the repository: python -m tools.build_schemas"""

from __future__ import annotations

import json
from pathlib import Path

from tools.report_schema import report_schema
from tools.scenario_schema import scenario_schema

FOLDER = Path(__file__).parent.parent / "schemas"


def schema_files() -> dict[str, str]:
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    schemas = {"report.schema.json": report_schema(), "scenario.schema.json": scenario_schema()}
    return {name: json.dumps(dialect | schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, text in schema_files().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
