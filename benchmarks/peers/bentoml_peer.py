"""A BentoML service for the network. A coroutine spares it a thread for each call."""

import bentoml
import numpy as np
from network import predict


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Network:
    @bentoml.api
    async def predict(self, rows: list[list[float]]) -> list[float]:
        return predict(np.array(rows)).ravel().tolist()
