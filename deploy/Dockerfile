# From the repository's root: docker build -f deploy/Dockerfile -t seed-assets .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml README.md dagster.yaml workspace.yaml ./
COPY config config
COPY data/example data/example
COPY seed_assets seed_assets
RUN python -m venv /opt/seed && /opt/seed/bin/pip install --no-cache-dir ".[all]"

FROM python:3.11-slim
# Sources with `render` need a browser: --build-arg PACKAGES=chromium
ARG PACKAGES=""
RUN apt-get update && apt-get install -y --no-install-recommends tini $PACKAGES && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/seed /opt/seed
ENV PATH=/opt/seed/bin:$PATH SEED_HOME=/project HOME=/tmp DAGSTER_DISABLE_TELEMETRY=1
USER 1000:1000
WORKDIR /project
ENTRYPOINT ["tini", "--", "seed"]
CMD ["worker"]
