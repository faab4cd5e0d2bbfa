# POSTGRES_PASSWORD=… SERVICE_PASSWORD=… docker compose -f docker/compose.yaml up --wait
# psql -h 127.0.0.1 -p 6543 -U postgres app
name: pgask

x-pgask: &pgask
  build:
    context: ..
    dockerfile: docker/Dockerfile

services:
  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_DB: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the superuser}
      SERVICE_PASSWORD: ${SERVICE_PASSWORD:?choose a password for the service login}
    volumes:
      - data:/var/lib/postgresql
      - ./service-login.sql:/docker-entrypoint-initdb.d/service-login.sql:ro
    healthcheck:
      # Over TCP, since the server that runs the first scripts has only its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30

  install:
    <<: *pgask
    command: [install, --service-role=pgask]
    environment:
      PGASK_DATABASE: postgresql://postgres@postgres/app
      PGPASSWORD: ${POSTGRES_PASSWORD}
    depends_on:
      postgres:
        condition: service_healthy

  proxy:
    <<: *pgask
    environment:
      PGASK_DATABASE: postgresql://pgask@postgres/app
      PGPASSWORD: ${SERVICE_PASSWORD}
      PGASK_MODEL_URL: ${PGASK_MODEL_URL:-}
      PGASK_MODEL: ${PGASK_MODEL:-}
      PGASK_API_KEY: ${PGASK_API_KEY:-}
    ports:
      - 127.0.0.1:6543:6543
    volumes:
      - models:/var/lib/pgask
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    depends_on:
      install:
        condition: service_completed_successfully

volumes:
  data:
  models:
