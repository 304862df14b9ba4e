# PostgreSQL, Redis, a web server, two workers and beat. docs/deployment.md says how to start them.
name: thrice

x-thrice: &thrice
  build: .
  restart: unless-stopped
  # Also brings model keys and other settings to every process.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://thrice:${POSTGRES_PASSWORD:?Set it in .env}@postgres/thrice
    CELERY_BROKER_URL: redis://redis:6379/0
    THRICE_SECRET_KEY: ${THRICE_SECRET_KEY:?Set it in .env}
    THRICE_URL: ${THRICE_URL:-http://localhost:8000}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *thrice
    command: [web, --host, 0.0.0.0]
    # Time to answer the requests that are under way.
    stop_grace_period: 35s
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *thrice
    command: [worker]
    # Time to record the model calls that are under way.
    stop_grace_period: 2m
    deploy:
      replicas: 2

  beat:
    <<: *thrice
    command: [beat]

  postgres:
    image: postgres:15
    restart: unless-stopped
    # Each process of Thrice opens up to 16 connections.
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: thrice
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, thrice]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # A message only wakes a worker, so none needs to be kept.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
