# From the repository's root: docker build -f deploy/Dockerfile -t farpoint .

FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/packages.txt scripts/
RUN apt-get update \
    && grep -v '^#' scripts/packages.txt | xargs apt-get install -y --no-install-recommends
COPY . .
RUN scripts/package

# The package names the shared libraries that it needs. The authorities are for --server with --tls.
FROM debian:12-slim AS runtime
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update \
    && apt-get install -y --no-install-recommends /build/farpoint_*.deb ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 farpoint \
    && install -d -o farpoint -g farpoint /models

# The trainer and the traffic of docker-compose.yml, which need the pump simulator.
FROM runtime AS demo
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/*
COPY scripts/lib/sensors.py /usr/local/bin/sensors
USER 10001

FROM runtime AS server
USER 10001
ENV FARPOINT_LISTEN=0.0.0.0:50051 FARPOINT_METRICS_LISTEN=0.0.0.0:9464
EXPOSE 50051 9464
ENTRYPOINT ["farpoint"]
CMD ["serve", "/models"]
