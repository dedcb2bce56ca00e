# The image installs the Debian package, so the two share their dependencies and hardening flags.
FROM debian:12-slim AS build
ENV DEBIAN_FRONTEND=noninteractive DEB_BUILD_OPTIONS=nocheck DEB_BUILD_PROFILES=nocheck
WORKDIR /build/freshet
COPY debian debian
RUN apt-get update && apt-get build-dep --yes --no-install-recommends --build-profiles nocheck .
COPY . .
RUN dpkg-buildpackage --build=binary --no-sign && mv ../freshet_*.deb /freshet.deb

FROM debian:12-slim
COPY --from=build /freshet.deb /tmp/freshet.deb
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates /tmp/freshet.deb \
    && rm -rf /tmp/freshet.deb /var/lib/apt/lists/*
# A number, because Kubernetes cannot tell from a name that the user is not root.
USER 65532:65532
EXPOSE 9490 9491
ENTRYPOINT ["freshet"]
CMD ["--config", "/etc/freshet/freshet.yaml", "--listen", ":9490"]
