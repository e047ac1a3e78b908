"""Read the config from YAML, with options over it."""

import difflib
import json
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from towerline.config import Config
from towerline.errors import InputError
from towerline.storage.open import is_remote
from towerline.tables.config import Only


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the config's own types to read: plain YAML turns 007 into 7 and `no` into false."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load(file: Path | None, overrides: Mapping[str, object] = {}, *, data_dir: str | None = None) -> Config:
    """The config in `file`, with `overrides` (by dotted key) over it and every local path made absolute.

    Paths in the file are relative to its folder, or for tables to `data_dir` if that is given.
    """
    config = _validated(_read(file) if file else {}, overrides, str(file or "The options"))

    def absolute(key: str, path: str, folder: str | None = None) -> str:
        return locate(path, folder or (str(file.parent) if file and key not in overrides else "."))

    tables = {name: absolute(f"data.{name}.path", path, data_dir) for name, path in config.locations.items()}
    paths: dict[str, object] = {
        key: absolute(key, path) for key in ("root", "pipeline") if (path := getattr(config, key))
    }
    if config.text.encoder.startswith(("/", ".", "~")):
        paths["text"] = config.text.model_copy(update={"encoder": absolute("text.encoder", config.text.encoder)})
    return config.located(**tables).model_copy(update=paths)


def parse(text: str, overrides: Mapping[str, object] = {}) -> Config:
    """The config in a pipeline's JSON parameter, with `overrides` (by dotted key) over it."""
    try:
        document = json.loads(text)
    except ValueError as error:
        raise InputError(f"The config parameter is not JSON: {error}") from None
    return _validated(document, overrides, "The config parameter")


def locate(path: str, folder: str = ".") -> str:
    """A URI or an absolute path, for a path that may be relative to a folder or a bucket's prefix."""
    if is_remote(path):
        return path
    if is_remote(folder) and not path.startswith(("/", "~")):
        return f"{folder.rstrip('/')}/{path.removeprefix('./')}"
    return str((Path(folder).expanduser() / Path(path).expanduser()).absolute())


def narrowed(config: Config, name: str) -> Config:
    """The config with its catalogue narrowed to what one named context shows."""
    if name not in config.serving.contexts:
        raise InputError(f"serving.contexts has no {name!r}; it has: {', '.join(config.serving.contexts) or 'none'}")
    context = config.serving.contexts[name]
    only = Only(
        content_type=list(context.content_types) or None,
        editorial_type=list(context.editorial_types) or None,
        language=list(context.languages) or None,
    )
    return config.model_copy(update={"data": config.data.model_copy(update={"only": only})})


def _validated(document: object, overrides: Mapping[str, object], source: str) -> Config:
    if not isinstance(document, dict):
        raise InputError(f"{source} must hold keys and values, such as `root` and `data`")
    # A heading whose keys are all commented out means the defaults.
    document = {key: value for key, value in document.items() if value is not None or key not in Config.model_fields}
    for key, value in overrides.items():
        _set(document, key, value)
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        lines = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise InputError(f"{source} cannot be used:{lines}") from None


def _read(file: Path) -> object:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            return yaml.load(stream, _Loader) or {}
    except (OSError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise InputError(f"{file} cannot be read as YAML: {error}") from None


def _set(document: dict[str, Any], dotted: str, value: object) -> None:
    *sections, key = dotted.split(".")
    for name in sections:
        section = document.get(name) or {}
        if not isinstance(section, dict):
            return  # Validation names this fault.
        # A copy, since YAML anchors let two keys share one section.
        document[name] = dict(section)
        document = document[name]
    document[key] = value


def _describe(problem: ErrorDetails) -> str:
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = _keys_at(problem["loc"][:-1])
        guesses = difflib.get_close_matches(str(problem["loc"][-1]), known, n=1)
        guess = f"Did you mean {guesses[0]}? " if guesses else ""
        return f"{place}: unknown key. {guess}The keys here are: {', '.join(known)}"
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}"
    if problem["type"] == "missing":
        return f"{place}: this key is required"
    message = "Input should be keys and values" if problem["type"] == "model_type" else problem["msg"]
    return f"{place}: found {problem['input']!r:.80}. {message}"


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    """The keys that the schema allows in the section at `place`."""
    schema = Config.model_json_schema()

    def section(node: dict[str, Any]) -> dict[str, Any]:
        node = node.get("anyOf", [node])[0]
        return schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    node = schema
    for part in place:
        node = section(
            node.get("properties", {}).get(part) or node.get("additionalProperties") or node.get("items", {})
        )
    return list(node.get("properties", ()))
