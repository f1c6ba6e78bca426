"""The ceiling: FastAPI taking a request and doing nothing with it."""

from fastapi import FastAPI, Response

app = FastAPI()


@app.post("/predict")
async def predict() -> Response:
    return Response(b"{}", media_type="application/json")
