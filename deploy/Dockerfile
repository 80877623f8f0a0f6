# From the repository's root: docker build -f deploy/Dockerfile -t sluice .
FROM golang:1.26.8-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends npm && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN --mount=type=cache,target=/root/.cache \
    make dist && mkdir /release /data && tar -xzf dist/sluice-*.tar.gz -C /release --strip-components=1

# The binary and ClickHouse's engine need glibc, and nothing else.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /release /opt/sluice
COPY --from=build --chown=65532:65532 /data /data
ENV PATH=/opt/sluice/bin SLUICE_DATA=/data SLUICE_LISTEN=0.0.0.0:7480
USER 65532:65532
VOLUME /data
EXPOSE 7480
HEALTHCHECK --start-period=2m --timeout=15s CMD ["sluice", "status", "--ready"]
ENTRYPOINT ["sluice"]
CMD ["serve"]
