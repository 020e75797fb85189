# A gate, a worker and PostgreSQL. See "Containers" in docs/guides/deployment.md.
#
#   printf 'POSTGRES_PASSWORD=%s\nSENTINEL_SECRET_KEY=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 32) > .env
#   SENTINEL_CONFIG_FOLDER=./my-config docker compose up --detach --wait
#   docker compose exec gate sentinel keys create assistant --role agent
name: sentinel

x-sentinel: &sentinel
  build: .
  environment:
    SENTINEL_DATABASE_URL: postgresql://sentinel@postgres/sentinel
    # Not in the URL, where some of its characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env, as the top of compose.yaml shows}
    SENTINEL_SECRET_KEY: ${SENTINEL_SECRET_KEY:?put it in .env, as the top of compose.yaml shows}
    SENTINEL_LOG_FORMAT: json
  depends_on:
    postgres: {condition: service_healthy}
  init: true
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 40s

# A folder, since a mounted file would not follow an editor that replaces it.
x-configuration: &configuration
  type: bind
  source: ${SENTINEL_CONFIG_FOLDER:-./examples/sdk}
  target: /etc/sentinel
  read_only: true

services:
  gate:
    <<: *sentinel
    command: [serve, --host, 0.0.0.0, --no-worker]
    # The variables that sentinel.yaml names. The worker is not given them.
    env_file: [{path: .env, required: false}]
    # It speaks plain HTTP: put a proxy with TLS in front before you publish it further.
    ports: ["127.0.0.1:8700:8700"]
    volumes: [*configuration, "gate:/var/lib/sentinel"]
    security_opt: ["no-new-privileges:true"]

  worker:
    <<: *sentinel
    command: [worker]
    healthcheck: {disable: true}
    volumes: [*configuration, "worker:/var/lib/sentinel"]
    # The last three let the verifier make its sandbox. Remove them if you publish no agents: webhooks need none.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: sentinel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env, as the top of compose.yaml shows}
    volumes: ["postgres:/var/lib/postgresql/data"]
    # Over TCP: while the image first makes the database, a server that is about to stop answers on the socket.
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sentinel]
      interval: 2s
      retries: 30
    shm_size: 256mb
    restart: unless-stopped

volumes:
  gate:
  worker:
  postgres:
