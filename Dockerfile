# Any image with Go and /etc/ssl/certs/ca-certificates.crt.
ARG BUILDER=golang:1.26

# Go cross-compiles, so no platform needs emulation.
FROM --platform=$BUILDPLATFORM $BUILDER AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/crlift/crlift/internal/cli.linkedVersion=$VERSION" -o /out/ ./cmd/...

FROM scratch
# For the chart repositories that crlift-release reads.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin HOME=/tmp
USER 65532:65532
ENTRYPOINT ["crlift"]
