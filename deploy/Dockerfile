# From the repository's root: docker build -f deploy/Dockerfile -t farpoint .

FROM mambaorg/micromamba:2.3.2 AS micromamba

# Debian has no Arrow, so the program is built with conda-forge's libraries, and reads Parquet.
FROM debian:12-slim AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates ccache
WORKDIR /src
COPY . .
ARG CMAKE_BUILD_PARALLEL_LEVEL
ENV CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_COMPILERCHECK=content CCACHE_DIR=/cache/ccache \
    MAMBA_ROOT_PREFIX=/cache/conda
RUN --mount=type=cache,id=farpoint,target=/cache \
    scripts/build-with-conda /opt/farpoint && scripts/lib/copy-runtime.sh /opt/farpoint /runtime

# The authorities are for --server with --tls.
FROM debian:12-slim AS runtime
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libcsv3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 farpoint \
    && install -d -o farpoint -g farpoint /models \
    && ln -s /opt/farpoint/bin/farpoint /usr/bin/ \
    && ln -s /opt/farpoint/share/farpoint /usr/share/
COPY --from=build /runtime /opt/farpoint

# The trainer and the traffic of docker-compose.yml, which need the pump simulator.
FROM runtime AS demo
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/*
COPY scripts/lib/sensors.py /usr/local/bin/sensors
USER 10001

FROM runtime AS server
USER 10001
# 0.0.0.0 takes IPv6 too, where the container has it.
ENV FARPOINT_LISTEN=0.0.0.0:50051 FARPOINT_METRICS_LISTEN=0.0.0.0:9464
EXPOSE 50051 9464
ENTRYPOINT ["farpoint"]
CMD ["serve", "/models"]
