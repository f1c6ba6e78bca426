"""An MLServer runtime for the network."""

from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceRequest, InferenceResponse
from network import predict


class Network(MLModel):
    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        values = predict(NumpyCodec.decode_input(payload.inputs[0]))
        outputs = [NumpyCodec.encode_output("value", values)]
        return InferenceResponse(model_name=self.name, outputs=outputs)
