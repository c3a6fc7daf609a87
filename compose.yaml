# Untested: the test suite does not run Docker. See docs/deployment.md.
services:
  sayso:
    build: .
    restart: unless-stopped
    stop_grace_period: 15s
    env_file:
      - path: .env
        required: false
    environment:
      SAYSO_DATABASE_URL: postgresql://sayso@db/sayso
      # Not in the URL, where some of its characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    ports:
      - "127.0.0.1:8787:8787"
    depends_on:
      db:
        condition: service_healthy

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "sayso"]
      interval: 2s
      retries: 30

volumes:
  database:
