# See docs/operate/deployment.md. Put nginx.conf, on the host, in front of it.
name: soulkeep

x-environment: &environment
  SOULKEEP_PUBLIC_URL: ${SOULKEEP_PUBLIC_URL:?Put it in deploy/.env}
  # What comes through a published port comes from the network's gateway.
  SOULKEEP_TRUSTED_PROXIES: 172.30.77.1
  SOULKEEP_MASTER_KEY_FILE: /run/secrets/master_key
  SOULKEEP_PREVIOUS_MASTER_KEY_FILE: /run/secrets/previous_master_key
  SOULKEEP_METRICS_TOKEN_FILE: /run/secrets/metrics_token
  SOULKEEP_ARCHIVE_DIR: /var/lib/soulkeep/archives
  SOULKEEP_ERASURE_LIST_DIR: /var/lib/soulkeep/erasures
  SOULKEEP_KEY_DIR: /var/lib/soulkeep/keys
  DATABASE_URL_FILE: /run/secrets/database_url
  REDIS_URL: redis://redis:6379/0

x-soulkeep: &soulkeep
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: [{path: .env, required: false}]
  environment: *environment
  secrets: [master_key, previous_master_key, metrics_token, database_url]
  volumes:
    - archives:/var/lib/soulkeep/archives
    - erasures:/var/lib/soulkeep/erasures
    - keys:/var/lib/soulkeep/keys
    - models:/var/lib/soulkeep/models
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

services:
  postgres:
    image: pgvector/pgvector:pg18
    command:
      - postgres
      - --shared_buffers=512MB
      - --max_wal_size=2GB
      - --random_page_cost=1.1
      # Recall reads indexes alone, which is quick only for rows that a vacuum has seen.
      - --autovacuum_naptime=10s
      - --autovacuum_vacuum_insert_scale_factor=0.01
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets:
      - postgres_password
      - {source: passwords_sql, target: /docker-entrypoint-initdb.d/2-passwords.sql}
    volumes:
      - postgres:/var/lib/postgresql
      - ./roles.sql:/docker-entrypoint-initdb.d/1-roles.sql:ro
    shm_size: 256mb
    healthcheck:
      # Over TCP, which opens only once the roles have been made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7
    # Jobs are rows in PostgreSQL, so there is nothing to save.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

  # The only service with the role that owns the tables. Backups and restores run in it too.
  migrate:
    <<: *soulkeep
    command: [migrate]
    environment:
      <<: *environment
      DATABASE_ADMIN_URL_FILE: /run/secrets/database_admin_url
    secrets: [master_key, previous_master_key, metrics_token, database_url, database_admin_url]
    volumes:
      - archives:/var/lib/soulkeep/archives
      - erasures:/var/lib/soulkeep/erasures
      - keys:/var/lib/soulkeep/keys
      - models:/var/lib/soulkeep/models
      - backups:/var/lib/soulkeep/backups
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  web:
    <<: *soulkeep
    command: [web, "--bind=0.0.0.0:8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      start_period: 60s

  worker:
    <<: *soulkeep
    command: [worker]
    volumes:
      - archives:/var/lib/soulkeep/archives
      - erasures:/var/lib/soulkeep/erasures
      - keys:/var/lib/soulkeep/keys
      - models:/var/lib/soulkeep/models
      # It deletes each key backup when its time is up.
      - backups:/var/lib/soulkeep/backups

  scheduler:
    <<: *soulkeep
    command: [scheduler]

networks:
  default:
    ipam:
      config: [{subnet: 172.30.77.0/24, gateway: 172.30.77.1}]

volumes:
  postgres:
  archives:
  # Never roll this back with the database: a restore needs its latest state.
  erasures:
  # Nothing stored opens without this. Never roll it back either, and keep no snapshots of it.
  keys:
  backups:
  models:

secrets:
  master_key: {file: secrets/master_key}
  previous_master_key: {file: secrets/previous_master_key}
  metrics_token: {file: secrets/metrics_token}
  database_url: {file: secrets/database_url}
  database_admin_url: {file: secrets/database_admin_url}
  postgres_password: {file: secrets/postgres_password}
  passwords_sql: {file: secrets/passwords.sql}
