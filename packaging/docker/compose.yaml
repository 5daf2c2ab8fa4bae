# A scheduler on http://127.0.0.1:8080 and one executor in the group "main":
#   export ROTA_ADMIN_TOKEN=$(openssl rand -hex 24) ROTA_GROUP_TOKEN=$(openssl rand -hex 24)
#   docker compose -f packaging/docker/compose.yaml up
name: rota

services:
  scheduler:
    build: &scheduler-image
      context: ../..
      dockerfile: packaging/docker/Dockerfile
      target: scheduler
    environment:
      ROTA_ADMIN_TOKEN: ${ROTA_ADMIN_TOKEN:?choose the administrator's token}
      ROTA_PUBLIC_URL: http://127.0.0.1:8080
    ports: ['127.0.0.1:8080:8080']
    volumes: ['scheduler:/var/lib/rota']
    healthcheck:
      test: ROTA_TOKEN=$$ROTA_ADMIN_TOKEN rota status
      interval: 5s
    restart: unless-stopped

  # Creates the group, and ends.
  setup:
    build: *scheduler-image
    environment:
      ROTA_URL: http://scheduler:8080
      ROTA_TOKEN: ${ROTA_ADMIN_TOKEN}
      ROTA_GROUP_TOKEN: ${ROTA_GROUP_TOKEN:?choose the executors' token}
    entrypoint: [sh, -c, '{ rota group view main || rota group create main; } >/dev/null']
    depends_on:
      scheduler: { condition: service_healthy }

  executor:
    build:
      <<: *scheduler-image
      target: executor
    environment:
      ROTA_SCHEDULER: http://scheduler:8080
      ROTA_GROUP: main
      ROTA_ID: worker-1
      ROTA_TOKEN: ${ROTA_GROUP_TOKEN}
    volumes: ['executor:/var/lib/rota-executor']
    stop_grace_period: 60s
    depends_on:
      setup: { condition: service_completed_successfully }
    restart: unless-stopped

volumes:
  scheduler:
  executor:
