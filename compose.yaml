# Settings go in a file named .env beside this one, with a password of letters and digits:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env
#   docker compose up --detach --build
#   docker compose exec api cat admin.key
x-scorecast: &scorecast
  build: .
  restart: unless-stopped
  init: true
  # Calls, and then jobs, each get SCORECAST_DRAIN_SECONDS to finish.
  stop_grace_period: 45s
  env_file:
    - path: .env
      required: false
  environment:
    SCORECAST_DATA_DIR: /data
    SCORECAST_DATABASE_URL: postgresql://scorecast:${POSTGRES_PASSWORD:?put it in .env}@postgres/scorecast
  volumes:
    - scorecast:/data
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: scorecast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first-run server listens on its socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "scorecast"]
      interval: 2s
      retries: 30

  api:
    <<: *scorecast
    command: ["serve", "--host", "0.0.0.0", "--no-worker"]
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *scorecast
    command: ["worker"]
    deploy:
      replicas: 2
    # The image's check asks for an HTTP answer, and a worker serves none.
    healthcheck:
      disable: true

volumes:
  postgres:
  scorecast:
