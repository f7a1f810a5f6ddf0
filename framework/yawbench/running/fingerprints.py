"""What a stage's results depend on besides its input: options, models, code and libraries."""

import hashlib
import importlib.util
import json
import os
import re
import sys
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path
from types import ModuleType
from weakref import WeakKeyDictionary

from yawbench.files import IMPORTED_AT, file_hash
from yawbench.pipeline.pipeline import model_files
from yawbench.plugins.files import PluginFile
from yawbench.running.shipping import dumps, is_importable
from yawbench.stages.base import Stage

_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)
_NOT_THE_USERS = ("__pydantic", "__class_vars", "__private_attributes", "__abstract", "__signature", "_abc", "__dict")
_NONCES: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@dataclass
class _Package:
    """A top-level package or module: its source's hash, its other files' stamps, and what it imports."""

    source: str
    stamps: list[tuple[str, int, int]]
    imports: set[str]
    files: list[Path]


@dataclass
class Fingerprints:
    """Fingerprints as the files stand now. A version number is never trusted for the code of a plugin."""

    started: float = field(default_factory=time.time)
    _packages: dict[str, _Package] = field(default_factory=dict)
    _code: dict[type, tuple[dict[str, str], str]] = field(default_factory=dict)

    def key(self, stage: Stage) -> str:
        """A hash that changes whenever the stage's results might."""
        parts = [(self._of_class(type(part))[1], _models(part), part.identity()) for part in stage.walk()]
        return digest(sys.version, stage.kind, stage.spec(), parts)

    def portable(self, stages: Iterable[Stage]) -> dict[str, str]:
        """The versions and hashes, by name, that must agree between machines for results to agree."""
        found: dict[str, str] = {}
        for part in (part for stage in stages for part in stage.walk()):
            found |= self._of_class(type(part))[0] | _models(part)
        return found

    @property
    def files(self) -> list[Path]:
        """Every source file that went into a fingerprint."""
        return [file for package in self._packages.values() for file in package.files]

    def _of_class(self, cls: type) -> tuple[dict[str, str], str]:
        if cls not in self._code:
            self._code[cls] = self._follow_imports(cls)
        return self._code[cls]

    def _follow_imports(self, cls: type) -> tuple[dict[str, str], str]:
        own: set[str] = set()
        pending: set[str] = set()
        private: list[object] = []
        for base in (base for base in cls.__mro__ if issubclass(base, Stage)):
            private.append(base.__qualname__)
            if file := PluginFile.of(base.__module__):
                private += [hashlib.sha256(file.source).hexdigest()]
                pending |= _imports(file.source)
            elif is_importable(base):
                own.add(base.__module__.partition(".")[0])
            else:
                private.append(_live_code(base))
                pending |= _modules_used_by(base.__module__)
        named: dict[str, str] = {}
        seen = set(sys.stdlib_module_names) | {"__main__"}
        pending |= own
        while pending := pending - seen:
            seen.add(name := min(pending))
            if name not in own and (library := _library(name)):
                named[library[0]] = library[1]
                private.append(library[2])
            elif package := self._package(name):
                named[f"code of {name}"] = package.source
                private.append(package.stamps)
                pending |= package.imports
                # The code in memory may be older than a file that changed after this process began.
                if changed_since(package.files, IMPORTED_AT):
                    private.append(_NONCES.setdefault(cls, uuid.uuid4().hex))
        return named, digest(named, private)

    def _package(self, name: str) -> _Package | None:
        if name not in self._packages and (roots := _roots(name)):
            paths = sorted(path for root in roots for path in _files_under(root))
            sources = {path: path.read_bytes() for path in paths if path.suffix == ".py"}
            others = {path.name: path.stat() for path in paths if path not in sources}
            self._packages[name] = _Package(
                hashlib.sha256(b"\0".join(sources.values())).hexdigest(),
                [(file, status.st_size, status.st_mtime_ns) for file, status in others.items()],
                {imported for source in sources.values() for imported in _imports(source)},
                list(sources),
            )
        return self._packages.get(name)


def changed_since(files: Iterable[Path], moment: float) -> bool:
    """Whether any of the files was written between that moment and now."""
    return any(file.exists() and moment < file.stat().st_mtime <= time.time() for file in files)


def _models(stage: Stage) -> dict[str, str]:
    return {f"model {file.name} of {stage.kind} {stage.name}": file_hash(file) for file in model_files(stage)}


def _imports(source: bytes) -> set[str]:
    """The top-level names that a source imports, inside functions too."""
    clauses = (clause for match in _IMPORT.findall(source) for clause in b"".join(match).split(b","))
    return {clause.split()[0].partition(b".")[0].decode() for clause in clauses if clause.strip()} - {""}


def _live_code(cls: type) -> str:
    """The hash of a class that has no file, as in a notebook: its members, with the globals that they use."""
    members = {name: item for name, item in vars(cls).items() if not name.startswith(_NOT_THE_USERS)}
    return hashlib.sha256(dumps(members)).hexdigest()


def _modules_used_by(module: str) -> set[str]:
    items = list(vars(sys.modules[module]).values()) if module in sys.modules else []
    names = (item.__name__ if isinstance(item, ModuleType) else getattr(item, "__module__", None) for item in items)
    return {name.partition(".")[0] for name in names if isinstance(name, str)}


def _roots(name: str) -> list[Path]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    return [
        Path(root) for root in spec.submodule_search_locations or [spec.origin or ""] if root and Path(root).exists()
    ]


def _files_under(root: Path) -> Iterable[Path]:
    if root.is_file():
        yield root
    for folder, children, names in os.walk(root):
        children[:] = [child for child in children if child != "__pycache__" and not child.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith("."))


@cache
def _library(name: str) -> tuple[str, str, str] | None:
    """The name, version and installed-files hash of the distribution that holds this import, unless it is editable."""
    for root in _roots(name):
        for distribution, record in _records(root.parent):
            if f"\n{root.name}/" in record or f"\n{root.name}," in record:
                return distribution.name, distribution.version, hashlib.sha256(record.encode()).hexdigest()
    return None


@cache
def _records(site: Path) -> list[tuple[Distribution, str]]:
    return [(found, "\n" + (found.read_text("RECORD") or "")) for found in distributions(path=[str(site)])]
