"""`yawbench compare`: check everything, run the pipelines, and evaluate them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from yawbench.comparison.systems import Protocol, sides, system
from yawbench.comparison.truths import truth_stages, with_truth
from yawbench.comparison.yaws import estimate_yaws, yaw_estimator
from yawbench.datasets.model import Dataset, Sample
from yawbench.datasets.protocols import choose_protocol, with_yaws
from yawbench.errors import FaceFailure
from yawbench.evaluation.evaluate import check_analysis, evaluate
from yawbench.evaluation.inputs import Analysis, Run, System
from yawbench.evaluation.result import Result
from yawbench.models.downloads import Download
from yawbench.pipeline.documents import at, within
from yawbench.pipeline.experiment import Experiment, Selection, load_experiment
from yawbench.pipeline.pipeline import Pipeline, check_ready
from yawbench.pipeline.sources import DataSource
from yawbench.plugins.registry import Registry
from yawbench.report.output import check_output
from yawbench.running.provenance import provenance
from yawbench.running.runner import Runner
from yawbench.stages.base import Stage, plain
from yawbench.training.guard import check_unseen

DEFAULT_DATA = "generated"
DEFAULT_PIPELINES = ("frontal", "asm-ellipsoid", "aam-warp", "asm-ellipsoid-plus", "aam-warp-plus")

PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class Comparison:
    """A comparison's settings, which are the options of `yawbench compare`. `run` does the work.

    `pipelines` is a list of names, tables or `Pipeline`s, or a mapping from a name to one of those. `overrides`
    are dotted keys as `--set` takes them. `plugins` are .py files, modules or stage classes. Nothing is written
    without `out`.
    """

    experiment: PathName | None = None
    _: KW_ONLY
    data: PathName | Dataset | None = None
    protocol: str | None = None
    split: str | None = None
    pipelines: Selection = ()
    overrides: Mapping[str, Any] = field(default_factory=dict)
    out: PathName | None = None
    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    plugins: Sequence[Any] = ()
    blame: bool = False
    by: Sequence[str] = ()
    thresholds: PathName | None = None
    exports: Sequence[str] = ()
    report: bool = True
    show_faces: bool = False
    allow_training_subjects: bool = False
    allow_programs: bool = False
    command: str = ""
    """The command line, for the report."""

    def describe(self) -> str:
        """Check all that can be checked without running a stage, and say what would run."""
        pending = self._check(fetch=False)
        protocol, pipelines = self._protocol(self._dataset), self._experiment.pipelines
        gallery, probes = sides(protocol)
        lines = [
            *self._notes(protocol),
            f"{self._title(protocol)}: {len(gallery)} in the gallery, {len(probes)} probes",
        ]
        for pipeline in pipelines:
            lines.append(f"  {pipeline.name}: {' > '.join(stage.name for stage in pipeline.probe.stages)}")
            if pipeline.gallery != pipeline.probe:
                lines.append(f"    gallery: {' > '.join(stage.name for stage in pipeline.gallery.stages)}")
        if self._yaw_stages:
            lines.append(f"Yaw would be estimated by {' > '.join(stage.name for stage in self._yaw_stages)}.")
        lines += [f"Would fetch {download.file} ({download.terms}) from {download.url}" for download in pending]
        return "\n".join([*lines, f"Would write to {self.out}." if self.out else "Would write nothing."])

    def run(self) -> Result:
        self._check(fetch=True)
        dataset = self._dataset
        if self._yaw_stages:
            dataset = estimate_yaws(dataset, self._yaw_stages, self._runner)
        protocol = self._protocol(dataset)
        run = Run(
            self._title(protocol),
            [*self._notes(protocol), *dataset.notes[len(self._dataset.notes) :]],
            self._configuration(protocol),
            self.command,
            _Pictures(self._experiment.pipelines, sides(protocol)[1]) if self.show_faces or dataset.generated else None,
        )
        result = evaluate(self._systems(protocol), run, self._analysis)
        if self.out is not None:
            result.write(Path(self.out), report=self.report, exports=self.exports)
        return result

    def _check(self, fetch: bool) -> list[Download]:
        pipelines = self._experiment.pipelines
        self._runner  # noqa: B018 - built for its checks
        if self.out is not None:
            check_output(Path(self.out), self.exports)
        columns = {column for sample in self._dataset.samples for column in sample.columns}
        check_analysis(self._analysis, [pipeline.name for pipeline in pipelines], columns)
        self._protocol(self._dataset)
        pending = check_ready([*self._stages, *self._yaw_stages], fetch)
        self._training_notes  # noqa: B018
        return pending

    def _systems(self, protocol: Protocol) -> Iterator[System]:
        gallery, probes = sides(protocol)
        truths = self._truths
        variants = {
            pipeline: {truth.kind: variant for truth in truths if (variant := with_truth(pipeline, truth))}
            for pipeline in self._experiment.pipelines
        }
        everything = [*variants, *(variant for own in variants.values() for variant in own.values())]
        requests = [side for p in everything for side in ((p.gallery.stages, gallery), (p.probe.stages, probes))]
        outcomes = iter(self._runner.run(requests))
        results = {pipeline: (next(outcomes), next(outcomes)) for pipeline in everything}
        del outcomes

        def system_of(pipeline: Pipeline) -> System:
            own = (dict(zip(*side, strict=True)) for side in zip((gallery, probes), results.pop(pipeline), strict=True))
            return system(pipeline, protocol, *own)

        for pipeline, own in variants.items():
            yield replace(system_of(pipeline), truths={kind: system_of(variant) for kind, variant in own.items()})

    def _protocol(self, dataset: Dataset) -> Protocol:
        if dataset is self._dataset and self._yaw_stages:
            # Until the yaws are estimated any will do: the checks need to know only that there will be some.
            dataset = with_yaws(dataset, {sample: 0.0 for sample in dataset.samples if sample.labels.yaw is None})
        return choose_protocol(dataset, self._experiment.data.protocol, self._distractors)

    def _title(self, protocol: Protocol) -> str:
        title = f"{self._dataset.name} ({self._dataset.split}), {protocol.name} protocol"
        return f"{self._experiment.description}: {title}" if self._experiment.description else title

    def _notes(self, protocol: Protocol) -> list[str]:
        notes = [*self._training_notes, *self._dataset.notes, *protocol.notes]
        notes += [remark for stage in self._stages for remark in stage.remarks(self._dataset.name)]
        if self.blame and not self._truths:
            notes.append("No stage could be replaced by the truth: some photographs lack boxes, yaws and landmarks.")
        return list(dict.fromkeys([*notes, *filter(None, [self._registry.failures().strip()])]))

    def _configuration(self, protocol: Protocol) -> dict[str, Any]:
        table = self._experiment.data
        path = self._dataset.name if isinstance(table.path, Dataset) else table.path or DEFAULT_DATA
        data = dict(table) | {"path": path, "split": self._dataset.split, "protocol": protocol.name}
        data["distractors"] = [f"{other.name} ({other.split})" for other in self._distractors]
        return {"data": {key: item for key, item in plain(data).items() if item not in (None, [])}} | provenance(
            self._experiment.pipelines
        )

    @cached_property
    def _registry(self) -> Registry:
        return Registry.including(self.plugins)

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.jobs, self.scheduler, self.cache)

    @cached_property
    def _file(self) -> Path | None:
        return None if self.experiment is None else Path(self.experiment)

    @cached_property
    def _experiment(self) -> Experiment:
        given = {"data.path": self.data, "data.protocol": self.protocol, "data.split": self.split}
        overrides = {key: value for key, value in given.items() if value is not None} | dict(self.overrides)
        selection = [self.pipelines] if isinstance(self.pipelines, str) else self.pipelines
        return load_experiment(self._file, selection, overrides, self._registry, self.allow_programs, DEFAULT_PIPELINES)

    @cached_property
    def _stages(self) -> list[Stage]:
        return [stage for pipeline in self._experiment.pipelines for stage in pipeline.stages()]

    @cached_property
    def _dataset(self) -> Dataset:
        table = self._experiment.data
        with within(self._file), at(*(["data"] if self._file else [])):
            return table.model_copy(
                update={"path": DEFAULT_DATA, "reader": DEFAULT_DATA} if table.path is None else {}
            ).load(self._registry)

    @cached_property
    def _distractors(self) -> list[Dataset]:
        given = self._experiment.data.distractors
        with within(self._file), at("data", "distractors"):
            sources = given if isinstance(given, list | tuple) else [given]
            return [DataSource.of(source).load(self._registry) for source in sources]

    @cached_property
    def _yaw_stages(self) -> Sequence[Stage]:
        if all(sample.labels.yaw is not None for sample in self._dataset.samples):
            return ()
        with within(self._file), at("data", "yaw_from"):
            return yaw_estimator(self._experiment, self._registry)

    @cached_property
    def _truths(self) -> list[Stage]:
        """By the dataset's own labels: an estimated yaw is no truth."""
        return truth_stages(self._dataset.samples, self._registry) if self.blame else []

    @cached_property
    def _training_notes(self) -> list[str]:
        return check_unseen(self._stages, self._dataset.samples, self.allow_training_subjects)

    @cached_property
    def _analysis(self) -> Analysis:
        thresholds = None if self.thresholds is None else Path(self.thresholds)
        return Analysis(list(dict.fromkeys([*self._experiment.by, *self.by])), thresholds)


def compare(experiment: PathName | None = None, **settings: Any) -> Result:
    """Run a comparison: `compare(data="photos", pipelines=["deep", "frontal"])`. `Comparison` lists the settings."""
    return Comparison(experiment, **settings).run()


class _Pictures:
    """Draws a probe through a pipeline's stages when the report asks for it."""

    def __init__(self, pipelines: Sequence[Pipeline], probes: Sequence[Sample]) -> None:
        self.chains = {pipeline.name: pipeline.probe for pipeline in pipelines}
        self.probes = {sample.key: sample for sample in probes}

    def __call__(self, pipeline: str, key: str) -> bytes:
        from yawbench.inspection import picture

        chain, sample = self.chains[pipeline], self.probes[key]
        try:
            image = sample.source.load()
        except FaceFailure:
            return b""
        return picture(image, chain, chain.trace(image, sample.labels, key))
