# The base image of a testing actor. It has not been built: see docs/reference/limits.md.
# From the repository's root: docker build --file docker/tester.Dockerfile --tag runthrough-tester .
FROM docker.io/library/node:20-bookworm-slim AS package
WORKDIR /source
COPY . .
RUN npm ci --include=dev && npm pack --pack-destination /tmp

FROM docker.io/moby/buildkit:v0.25.1 AS buildkit

FROM docker.io/library/node:20-bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git python3 python3-venv tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=buildkit /usr/bin/buildctl /usr/local/bin/buildctl
COPY --from=package /tmp/runthrough-*.tgz /tmp/
RUN npm install --global /tmp/runthrough-*.tgz @anthropic-ai/claude-code@2.1.358 \
 && npm cache clean --force && rm /tmp/runthrough-*.tgz
COPY --chmod=755 docker/foundry-testing-actor /usr/local/bin/

# Images that build on this one run `pip install` and `render-cards`, as root or as this user.
RUN useradd --uid 10001 --create-home actor && python3 -m venv /opt/python \
 && /opt/python/bin/pip install --no-cache-dir pytest httpx requests pika \
 && mkdir /actor && chown -R actor /opt/python /actor
ENV PATH=/opt/python/bin:$PATH DISABLE_AUTOUPDATER=1
USER 10001
WORKDIR /actor
EXPOSE 8080
ENTRYPOINT ["tini", "--"]
CMD ["foundry-testing-actor", "serve", "/actor"]
