"""What the installed plugins offer, by name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from yawbench.errors import PluginError, unknown
from yawbench.plugins import hookspecs
from yawbench.stages.base import API_VERSION, Stage
from yawbench.stages.kinds import KINDS

HOOKS = {
    "detector": "yawbench_detectors",
    "pose": "yawbench_pose_estimators",
    "aligner": "yawbench_aligners",
    "normalizer": "yawbench_normalizers",
    "recognizer": "yawbench_recognizers",
    "dataset": "yawbench_datasets",
    "pipeline": "yawbench_pipelines",
}


@dataclass(frozen=True)
class Offer:
    """A stage class, a dataset reader class or a pipeline's table, and the plugin that offers it."""

    item: Any
    plugin: str


class Registry:
    """Offers by kind and name. `broken` holds the plugins that could not be loaded, with the reason."""

    def __init__(self) -> None:
        self.offers: dict[str, dict[str, Offer]] = {kind: {} for kind in HOOKS}
        self.broken: dict[str, str] = {}

    @staticmethod
    @cache
    def installed() -> "Registry":
        """The plugins of the `yawbench` entry-point group. Add to a `copy` of it."""
        registry = Registry()
        for entry in sorted(entry_points(group="yawbench"), key=lambda entry: entry.value):
            try:
                offered = list(_offered(entry.load(), entry.module))
            except PluginError:
                raise
            except Exception as error:
                registry.broken[entry.module] = f"{type(error).__name__}: {error}"
                continue
            for kind, name, item in offered:
                registry._offer(kind, name, Offer(item, entry.module))
        return registry

    def copy(self) -> "Registry":
        twin = Registry()
        twin.offers = {kind: dict(offers) for kind, offers in self.offers.items()}
        twin.broken = dict(self.broken)
        return twin

    def add(self, plugin: Any, label: str) -> None:
        """Take in a module or object with hook implementations, or one stage class."""
        if isinstance(plugin, type) and issubclass(plugin, Stage):
            kind = getattr(plugin, "kind", "stage")
            offered = [(kind, _name(plugin, kind, label), plugin)]
        else:
            offered = list(_offered(plugin, label))
        for kind, name, item in offered:
            self._offer(kind, name, Offer(item, label))

    def find(self, kind: str, name: str) -> Any:
        """The offer of that kind and name. A `ValueError` names the nearest, so that pydantic can place it."""
        if not isinstance(name, str) or name not in self.offers[kind]:
            broken = "".join(f" The plugin {key} failed to load: {why}." for key, why in self.broken.items())
            raise ValueError(unknown(kind, str(name), self.offers[kind]) + broken)
        return self.offers[kind][name].item

    def stage(self, kind: str, name: str) -> type[Stage]:
        stage: type[Stage] = self.find(kind, name)
        if stage.api_version != API_VERSION:
            raise ValueError(api_mismatch(stage))
        return stage

    def _offer(self, kind: str, name: str, offer: Offer) -> None:
        first = self.offers[kind].setdefault(name, offer)
        if first.item is not offer.item:
            raise PluginError(f"The {kind} '{name}' is offered twice: by {first.plugin} and {offer.plugin}.")


def api_mismatch(stage: type[Stage]) -> str:
    """Say which side to upgrade for a stage that was written for another version of the contracts."""
    behind = "yawbench" if stage.api_version > API_VERSION else "the plugin"
    return (
        f"the {stage.kind} '{stage.name}' was written for plugin API {stage.api_version}, and this yawbench "
        f"has API {API_VERSION}: upgrade {behind}."
    )


def _offered(plugin: Any, label: str) -> Iterator[tuple[str, str, Any]]:
    """Call one plugin's hooks, in a manager of its own so that each offer is traced to it."""
    manager = pluggy.PluginManager("yawbench")
    manager.add_hookspecs(hookspecs)
    try:
        manager.register(plugin, label)
    except pluggy.PluginValidationError as error:
        raise PluginError(str(error)) from error
    for caller in manager.get_hookcallers(plugin) or ():
        if not caller.has_spec():
            raise PluginError(f"Plugin {label}: {unknown('hook', caller.name, HOOKS.values())}")
    for kind, hook in HOOKS.items():
        for result in getattr(manager.hook, hook)():
            if not isinstance(result, Mapping if kind == "pipeline" else list | tuple):
                raise PluginError(f"Plugin {label}: {hook} returned {result!r}, not a collection of {kind}s.")
            if isinstance(result, Mapping):
                yield from ((kind, name, table) for name, table in result.items())
            else:
                yield from ((kind, _name(item, kind, label), item) for item in result)


def _name(item: Any, kind: str, label: str) -> str:
    if kind != "dataset" and not (isinstance(item, type) and issubclass(item, KINDS.get(kind, ()))):
        raise PluginError(f"Plugin {label} offers {item!r}, which is not a {kind} class.")
    name = getattr(item, "name", None)
    if not isinstance(name, str):
        raise PluginError(f'Plugin {label}: give {item.__name__} a name, as in `name = "mine"`.')
    return name
