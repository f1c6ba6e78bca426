FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/scorecast UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /src
# The libraries get a layer of their own, which a change to the source leaves alone.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY README.md ./
COPY app app
COPY models models
COPY examples examples
COPY migrations migrations
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home scorecast && install -d -o scorecast -m 0700 /data
COPY --from=build /opt/scorecast /opt/scorecast
ENV PATH=/opt/scorecast/bin:$PATH SCORECAST_DATA_DIR=/data
USER scorecast
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Without a proxy, which `http_proxy` would otherwise send this call to.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["scorecast"]
CMD ["serve", "--host", "0.0.0.0"]
