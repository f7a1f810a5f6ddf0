"""From the runner's outcomes to what the evaluation takes: photographs, and scores under a protocol."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from yawbench.datasets.model import Identification, Sample, Verification
from yawbench.evaluation.inputs import Photo, ScoredPairs, ScoreMatrix, System
from yawbench.pipeline.pipeline import Pipeline
from yawbench.running.runner import Outcome
from yawbench.stages.values import Array, Stack

Protocol = Identification | Verification
Outcomes = Mapping[Sample, Outcome]

# A recognizer scores rectangles, of which listed pairs use only the diagonal.
_PAIRS_AT_ONCE = 64


def sides(protocol: Protocol) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """The gallery's photographs and the probes, each once."""
    if isinstance(protocol, Identification):
        return protocol.gallery, protocol.probes
    pairs = protocol.pairs
    return list(dict.fromkeys(pair.reference for pair in pairs)), list(dict.fromkeys(pair.probe for pair in pairs))


def system(pipeline: Pipeline, protocol: Protocol, gallery: Outcomes, probes: Outcomes) -> System:
    scores = (
        _matrix(pipeline, gallery, probes)
        if isinstance(protocol, Identification)
        else _pairs(pipeline, protocol, gallery, probes)
    )
    return System(pipeline.name, scores, _photos(probes), _photos(gallery), pipeline.description, pipeline.choices)


def _photos(outcomes: Outcomes) -> list[Photo]:
    return [
        Photo(sample.key, sample.person, sample.labels.yaw, sample.columns, outcome.failure, outcome.faces, outcome.ms)
        for sample, outcome in outcomes.items()
    ]


def _matrix(pipeline: Pipeline, gallery: Outcomes, probes: Outcomes) -> ScoreMatrix:
    acquired: dict[str, list[Array]] = defaultdict(list)
    for sample, outcome in gallery.items():
        acquired[sample.person] += [] if outcome.failure else [outcome.value]
    enrolled = [column for column, features in enumerate(acquired.values()) if features]
    templates = Stack.of([pipeline.enrol(own) for own in acquired.values() if own]) if enrolled else None
    features = [outcome.value for outcome in probes.values()]

    def block(start: int, stop: int) -> Array:
        rows = [row for row in range(stop - start) if features[start + row] is not None]
        if not rows or templates is None:
            return np.full((stop - start, len(acquired)), np.nan, np.float32)
        scores = pipeline.score(Stack.of([features[start + row] for row in rows]), templates)
        if scores.shape == (stop - start, len(acquired)):
            return scores
        padded = np.full((stop - start, len(acquired)), np.nan, np.float32)
        padded[np.ix_(rows, enrolled)] = scores
        return padded

    return ScoreMatrix(list(acquired), block)


def _pairs(pipeline: Pipeline, protocol: Verification, gallery: Outcomes, probes: Outcomes) -> ScoredPairs:
    pairs = protocol.pairs
    templates = {sample: pipeline.enrol([outcome.value]) for sample, outcome in gallery.items() if not outcome.failure}
    usable = [i for i, pair in enumerate(pairs) if pair.reference in templates and not probes[pair.probe].failure]
    scores = np.full(len(pairs), np.nan, np.float32)
    for start in range(0, len(usable), _PAIRS_AT_ONCE):
        chosen = usable[start : start + _PAIRS_AT_ONCE]
        own, rows = _distinct([pairs[i].probe for i in chosen])
        references, columns = _distinct([pairs[i].reference for i in chosen])
        block = pipeline.score(Stack.of([probes[s].value for s in own]), Stack.of([templates[s] for s in references]))
        scores[chosen] = block[rows, columns]
    return ScoredPairs(
        probe=_distinct([pair.probe for pair in pairs])[1],
        reference=_distinct([pair.reference for pair in pairs])[1],
        genuine=np.array([pair.genuine for pair in pairs]),
        scores=scores,
        fold=np.array([pair.fold for pair in pairs]),
    )


def _distinct(samples: Sequence[Sample]) -> tuple[list[Sample], Array]:
    """The samples once each, in the order in which they first occur, and every sample's place among those."""
    places: dict[Sample, int] = {}
    indices = np.array([places.setdefault(sample, len(places)) for sample in samples])
    return list(places), indices
