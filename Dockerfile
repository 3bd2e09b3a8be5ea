# The packs are WebAssembly and Go cross-compiles, so the build runs natively whatever the target is.
FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
      clang dpkg-dev libclang-rt-dev-wasm32 lld llvm make npm python3 tzdata unzip wasi-libc xz-utils
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make runtimes
ARG TARGETARCH
ARG VERSION=devel
RUN make dist PLATFORMS="linux-$TARGETARCH" PACKS=bin/runtimes VERSION="$VERSION" \
 && mkdir /opt/millrace && tar -xzf "bin/millrace-linux-$TARGETARCH.tar.gz" -C /opt/millrace --strip-components=1

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home millrace && install -d -o millrace -m 700 /var/lib/millrace
COPY --from=build /opt/millrace /opt/millrace
ENV PATH=/opt/millrace:$PATH
USER 10001
WORKDIR /home/millrace
VOLUME /var/lib/millrace
EXPOSE 5433 8433
ENTRYPOINT ["millrace"]
