# From the top of the repository:
#   docker build -f packaging/docker/Dockerfile --target scheduler -t rota .
#   docker build -f packaging/docker/Dockerfile --target executor -t rota-executor .
FROM debian:12-slim AS build
COPY . /source
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && /source/dev package

FROM debian:12-slim AS executor
RUN --mount=from=build,source=/source/dist,target=/dist \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /dist/rota-executor_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o rota-executor -g rota-executor /var/lib/rota-executor
USER rota-executor
ENV ROTA_DATA=/var/lib/rota-executor
VOLUME /var/lib/rota-executor
ENTRYPOINT ["rota-executor"]

FROM debian:12-slim AS scheduler
RUN --mount=from=build,source=/source/dist,target=/dist \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /dist/rota_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o rota -g rota /var/lib/rota
USER rota
ENV ROTA_DATA=/var/lib/rota ROTA_LISTEN=0.0.0.0:8080
VOLUME /var/lib/rota
EXPOSE 8080
ENTRYPOINT ["rota"]
CMD ["serve"]
