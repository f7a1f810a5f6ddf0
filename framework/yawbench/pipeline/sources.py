"""Datasets as an experiment or a recipe names them."""

from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from yawbench.datasets.model import Dataset
from yawbench.errors import YawbenchError
from yawbench.plugins.registry import Registry
from yawbench.stages.options import Options, located


class DataSource(Options):
    """A dataset's table. Any further key is an option of its reader."""

    model_config = ConfigDict(extra="allow")

    # Not typed as a string, which would lose the folder of the file that it came from.
    path: Any = None
    split: str | None = None
    reader: str | None = None

    @staticmethod
    def of(source: Any) -> "DataSource":
        """From a table, or from a path alone."""
        return DataSource.model_validate(source if isinstance(source, dict) else {"path": source})

    def load(self, registry: Registry) -> Dataset:
        from yawbench.datasets.loading import load_dataset

        if isinstance(self.path, Dataset):
            return self.path
        if not isinstance(self.path, str | Path):
            raise YawbenchError(f"the path must be a folder, a file or a dataset's name, not {self.path!r}.")
        place = located(self.path)
        bare = str(self.path) == Path(self.path).name and not place.exists()
        options = self.model_extra or {}
        return load_dataset(self.path if bare else place, self.split, reader=self.reader, registry=registry, **options)


class DataTable(DataSource):
    """The `[data]` table of an experiment."""

    protocol: str | None = None
    distractors: Any = ()
    """One dataset or a list of them, whose people join the gallery."""
    yaw_from: str | None = None
    """The pipeline whose first three stages estimate the yaw where the dataset has none."""
