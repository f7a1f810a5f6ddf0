"""dlib's own pipeline from file to embedding: HOG without upsampling, five points and the ResNet."""

import json
import sys
import time
from pathlib import Path

import dlib
import numpy as np

models, chips_file, *files = sys.argv[1:]
detector = dlib.get_frontal_face_detector()
predictor = dlib.shape_predictor(str(Path(models, "shape_predictor_5_face_landmarks.dat")))
network = dlib.face_recognition_model_v1(str(Path(models, "dlib_face_recognition_resnet_model_v1.dat")))


def embed(file):
    start = time.process_time()
    image = dlib.load_rgb_image(file)
    chip = dlib.get_face_chip(image, predictor(image, detector(image, 0)[0]))
    return chip, list(network.compute_face_descriptor(chip)), time.process_time() - start


rounds = []
for _ in range(5):
    chips, embeddings, seconds = zip(*map(embed, files), strict=True)
    rounds.append(seconds)
np.save(chips_file, chips)
print(json.dumps({"seconds": np.min(rounds, axis=0).mean(), "embeddings": embeddings, "blas": dlib.DLIB_USE_BLAS}))
