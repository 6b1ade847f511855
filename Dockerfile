# docker build -t mullion .
# docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/jobs" mullion run job.yaml
# docs/service.md runs a stream in it.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /mullion \
    -ldflags "-s -w -X github.com/mullion/mullion/pipelines/cli.version=$VERSION" ./cmd/mullion
# A new volume takes this mode, so that any uid can keep state there.
RUN mkdir -p /root-files && mkdir -m 1777 /root-files/state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /mullion /usr/local/bin/mullion
COPY --from=build /root-files/ /
USER 65532:65532
# Mount the folder of the job file here. A stream keeps its state beside that file, or give it --state /state.
WORKDIR /jobs
ENTRYPOINT ["/usr/local/bin/mullion"]
