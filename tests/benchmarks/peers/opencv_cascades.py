"""OpenCV's frontal cascade and its profile cascade both ways, on the photographs named: seconds for each."""

import json
import sys
import time

import cv2

cv2.setNumThreads(1)
frontal, profile = (
    cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
    for name in ("frontalface_default", "profileface")
)
images = [cv2.imread(path) for path in sys.argv[1:]]
start, found = time.process_time(), 0
for image in images:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    passes = ((frontal, grey), (profile, grey), (profile, cv2.flip(grey, 1)))
    found += sum(len(cascade.detectMultiScale(pixels, 1.1, minSize=(48, 48))) for cascade, pixels in passes) > 0
print(json.dumps({"seconds": (time.process_time() - start) / len(images), "found": found / len(images)}))
