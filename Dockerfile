# docker build -t mullion .
# docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/jobs" mullion run job.yaml
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /mullion \
    -ldflags "-s -w -X github.com/mullion/mullion/pipelines/cli.version=$VERSION" ./cmd/mullion

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /mullion /usr/local/bin/mullion
USER 65532:65532
# A stream keeps its journal beside the job file, so mount that folder here.
WORKDIR /jobs
ENTRYPOINT ["/usr/local/bin/mullion"]
