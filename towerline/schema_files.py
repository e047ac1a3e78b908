"""Write the JSON Schemas of the config and the manifest: `python -m towerline.schema_files`."""

import json
from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, NoDefault

from towerline.bundled import BUNDLED
from towerline.config import Config
from towerline.releases.manifest import Manifest
from towerline.settings import format_duration

MODELS: dict[str, type[BaseModel]] = {"config.json": Config, "manifest.json": Manifest}


class _Generator(GenerateJsonSchema):
    def get_default_value(self, schema: Any) -> Any:
        """Lengths of time as the config spells them, and no copy of a section's own defaults."""
        default = super().get_default_value(schema)
        if isinstance(default, timedelta):
            return format_duration(default)
        return NoDefault if isinstance(default, BaseModel) and not default.model_fields_set else default

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def text_of(model: type[BaseModel]) -> str:
    schema = {"$schema": _Generator.schema_dialect, **model.model_json_schema(schema_generator=_Generator)}
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    for name, model in MODELS.items():
        (BUNDLED / "schemas" / name).write_text(text_of(model))
