"""Stages that know nothing of the third dimension."""

from pydantic import Field

from yawbench import Aligner, Alignment, Face, Image, NormalizedFace, Normalizer, Pose, PoseEstimator
from yawbench.toolkit.shape3d import all_anchors, mean_landmarks


class NoPose(PoseEstimator):
    """Takes every face to be frontal, and rules no yaw out."""

    name = "none"

    def estimate(self, image: Image, face: Face) -> Pose:
        return Pose()


class BoxAligner(Aligner):
    """Places the mean face, at the estimated pose, in the detector's box. It never looks at the pixels."""

    name = "box"

    def align(self, image: Image, face: Face, pose: Pose) -> Alignment:
        return Alignment(mean_landmarks(face.box, pose), pose)


class Similarity(Normalizer):
    """Turns, scales and shifts the photograph so that its five points lie nearest to a frontal face's."""

    name = "similarity"

    size: int = Field(192, ge=32, le=1024)
    """The side in pixels. The eyes and the mouth are 0.28 of it apart, which leaves room for any crop."""

    def normalize(self, image: Image, alignment: Alignment) -> list[NormalizedFace]:
        from yawbench.toolkit.crops import Crop, reframed

        anchors, crop = all_anchors(alignment), Crop.of((self.size, self.size), eyes=0.4, mouth=0.68)
        return [reframed(image, anchors, alignment.pose, crop.similarity(anchors.points), crop.size)]
