"""TensorFlow Serving's model config. It names one version, so the server never sees an unpublished folder."""

from towerline.releases.registry import RELEASES, Registry

MODEL_CONFIG = "models.config"
_TEMPLATE = """\
model_config_list {{
  config {{
    name: "towerline"
    base_path: "{base_path}"
    model_platform: "tensorflow"
    model_version_policy {{ specific {{ versions: {version} }} }}
  }}
}}
"""


def follow(registry: Registry) -> None:
    """Make the model config name the serving release."""
    store = registry.store
    base_path = store.locate(RELEASES).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    while True:
        # Read before the pointer: then a slow writer cannot put an older version over a newer one.
        found = store.get(MODEL_CONFIG)
        wanted = _TEMPLATE.format(base_path=base_path, version=registry.require().version).encode()
        if (found and found.data == wanted) or store.swap(MODEL_CONFIG, wanted, found.token if found else None):
            return
