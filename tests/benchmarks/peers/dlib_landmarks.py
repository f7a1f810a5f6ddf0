"""The time of dlib's 68-point shape predictor for a face, from its own detector's box."""

import json
import sys
import time
from pathlib import Path

import dlib

models, *files = sys.argv[1:]
detector = dlib.get_frontal_face_detector()
predictor = dlib.shape_predictor(str(Path(models, "shape_predictor_68_face_landmarks.dat")))
faces = [(image, detector(image, 0)[0]) for image in map(dlib.load_rgb_image, files)]
seconds = []
for _ in range(5):
    start = time.process_time()
    for face in faces:
        predictor(*face)
    seconds.append((time.process_time() - start) / len(faces))
print(json.dumps({"seconds": min(seconds)}))
