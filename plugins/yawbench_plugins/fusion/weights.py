"""Linear logistic regression fusion (Brümmer et al., 2007)."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from yawbench import Floats, Mask


def learn_weights(scores: Floats, genuine: Mask) -> Floats:
    """Weights (members,) that make scores (pairs, members) sum to a log-likelihood ratio, less a constant."""
    compared = np.isfinite(scores).all(axis=1)
    scores, genuine = scores[compared], genuine[compared]
    spread = np.maximum(scores[~genuine].std(axis=0), 1e-9)
    regression = LogisticRegression(class_weight="balanced").fit((scores - scores.mean(axis=0)) / spread, genuine)
    # A member that adds nothing may get a slightly negative weight, which would not carry over to other people.
    weights: Floats = np.maximum(regression.coef_[0], 0) / spread
    return weights
