"""The network that Scorecast trained, for the peers to serve."""

import os

import numpy as np

with np.load(os.environ["NETWORK_ARTIFACT"]) as arrays:
    W1, B1 = arrays["member0.hidden_weights"], arrays["member0.hidden_bias"]
    W2, B2 = arrays["member0.output_weights"], arrays["member0.output_bias"]


def predict(rows):
    return np.tanh(rows @ W1 + B1) @ W2 + B2
