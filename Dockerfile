# Slipway for macOS and Windows, in the Linux VM that Docker runs there. See docs/install.md.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /usr/local/bin/slipway ./cmd/slipway
# Some components are built from source, and the final image has no Go.
ARG KUBERNETES=1.34
RUN slipway components install --kubernetes "$KUBERNETES"

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends awscli ca-certificates e2fsprogs mount nftables passt xfsprogs \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/slipway /usr/local/bin/
COPY --from=build /var/cache/slipway/components /var/cache/slipway/components
COPY --chmod=755 packaging/docker-entrypoint /usr/local/bin/
RUN echo 'eval "$(slipway env)"' >>/root/.bashrc
# Machines' overlays cannot have their layers on the container's own.
VOLUME /var/lib/slipway /var/cache/slipway
ENTRYPOINT ["docker-entrypoint"]
CMD ["slipway", "serve"]
