# A whole cluster on one Docker host. docs/cluster.md says how to start it.
name: seed

x-seed: &seed
  build: {context: .., dockerfile: deploy/Dockerfile}
  user: ${SEED_USER:-1000:1000}
  environment:
    SEED_REDIS: redis://:${SEED_PASSWORD:?choose a password of letters and digits}@redis:6379/0
    SEED_POSTGRES: postgresql://seed:${SEED_PASSWORD}@postgres:5432/seed
  volumes:
    - type: bind
      source: ${SEED_PROJECT:?give the absolute path of the project folder}
      target: /project
      bind: {create_host_path: false}
  networks: [default, databases]
  depends_on:
    redis: {condition: service_healthy}
    postgres: {condition: service_healthy}
  restart: unless-stopped

services:
  worker:
    <<: *seed
    command: [worker]
    deploy: {replicas: 2}

  # The UI has no login, so it is for this host alone.
  ui:
    <<: *seed
    command: [ui, --host, 0.0.0.0]
    ports: ["127.0.0.1:3000:3000"]

  standby:
    <<: *seed
    command: [ui]

  serve:
    <<: *seed
    command: [serve, --host, 0.0.0.0, --allow-host, serve]
    ports: ["127.0.0.1:8000:8000"]

  redis:
    image: redis:7
    environment:
      REDISCLI_AUTH: ${SEED_PASSWORD}
    command: [redis-server, --requirepass, "${SEED_PASSWORD}", --appendonly, "yes", --maxmemory-policy, noeviction]
    healthcheck: {test: redis-cli ping | grep -q PONG, interval: 2s, retries: 30}
    volumes: ["redis:/data"]
    networks: [databases]
    restart: unless-stopped

  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: seed
      POSTGRES_PASSWORD: ${SEED_PASSWORD}
    command: [postgres, -c, max_connections=500]
    healthcheck: {test: pg_isready -h 127.0.0.1 -U seed, interval: 2s, retries: 30}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [databases]
    restart: unless-stopped

networks:
  databases: {internal: true}

volumes:
  redis:
  postgres:
