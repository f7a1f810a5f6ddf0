"""menpofit's holistic AAM on grey levels: two scales and 20 iterations, from the true points' box."""

import json
import sys
import time

import menpo.io
import numpy as np
from menpo.shape import PointCloud
from menpofit.aam import HolisticAAM, LucasKanadeAAMFitter


def faces(files, shapes):
    for file, points in zip(files, shapes, strict=True):
        image = menpo.io.import_image(str(file), landmark_resolver=None)
        image = image.as_greyscale() if image.n_channels == 3 else image
        image.landmarks["face"] = PointCloud(points[:, ::-1])
        yield image


with np.load(sys.argv[1]) as given:
    training = [face.crop_to_landmarks_proportion(0.3) for face in faces(given["train_files"], given["train_shapes"])]
    test = list(faces(given["test_files"], given["test_shapes"]))
model = HolisticAAM(training, diagonal=150, scales=(0.5, 1.0), max_shape_components=20, max_appearance_components=100)
fitter = LucasKanadeAAMFitter(model, n_shape=[5, 20], n_appearance=[30, 100])

start = time.process_time()
fits = [fitter.fit_from_bb(face, face.landmarks["face"].bounding_box(), max_iters=20) for face in test]
seconds = (time.process_time() - start) / len(test)
print(json.dumps({"seconds": seconds, "shapes": [fit.final_shape.points[:, ::-1].tolist() for fit in fits]}))
