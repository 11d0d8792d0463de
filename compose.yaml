# One container on SQLite. Settings go in .env beside this file; docs/installing.md explains the profiles.
name: copydesk

x-copydesk: &copydesk
  build: .
  restart: unless-stopped
  init: true
  # A message or a model call that is under way is given time to finish.
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: ${DATABASE_URL:-${POSTGRES_PASSWORD:+postgres://copydesk:${POSTGRES_PASSWORD}@db/copydesk}}
    COPYDESK_DATA_DIR: /data
  volumes:
    - data:/data
  depends_on:
    db:
      condition: service_healthy
      required: false
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  logging:
    driver: local

x-worker: &worker
  <<: *copydesk
  profiles: [postgres]
  # The image's check asks the web server, which a worker lacks. `serve` itself restarts a cluster that stalls.
  healthcheck:
    disable: true

services:
  copydesk:
    <<: *copydesk
    command: serve --bind 0.0.0.0:8000 ${POSTGRES_PASSWORD:+--only web}
    ports:
      - 127.0.0.1:8000:8000

  io:
    <<: *worker
    command: serve --only io

  think:
    <<: *worker
    command: serve --only think

  db:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: copydesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, copydesk]
      interval: 5s
      retries: 24

  caddy:
    image: caddy:2
    profiles: [https]
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${COPYDESK_SITE_URL:-}", --to, "copydesk:8000"]
    ports:
      - 80:80
      - 443:443
    volumes:
      - caddy:/data

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    restart: unless-stopped
    environment:
      # Its default is too short for our prompts, and it cuts a longer one without saying so.
      OLLAMA_CONTEXT_LENGTH: ${OLLAMA_CONTEXT_LENGTH:-32768}
    volumes:
      - ollama:/root/.ollama

volumes:
  data:
  postgres:
  caddy:
  ollama:
