FROM python:3.12-slim

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

# For a far smaller image without CUDA, set this to the CPU index that pytorch.org names.
ARG TORCH_INDEX_URL=""
RUN pip install --no-cache-dir ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} torch

COPY . /source
RUN pip install --no-cache-dir /source && rm -rf /source \
    && useradd --uid 1000 --create-home mellitus \
    && install -d -o mellitus -m 700 /workspace

USER mellitus
WORKDIR /project
ENV MELLITUS_HOME=/workspace NUMBA_CACHE_DIR=/home/mellitus/.cache/numba
HEALTHCHECK --interval=5m --timeout=1m --start-period=1m CMD ["mellitus", "status"]
ENTRYPOINT ["mellitus"]
CMD ["schedule"]
