# AgentWire with a Postgres of its own. docs/docker.md has the commands.
name: agentwire

services:
  agentwire:
    image: agentwire
    build: ..
    restart: unless-stopped
    ports:
      - "8765:8765"
    environment:
      DATABASE_URL: postgres://agentwire@postgres/agentwire
      # Apart from the URL, so that it may hold any character.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose one, and put it in deploy/.env}
      AGENTWIRE_SERVER__PUBLIC_URL:
    volumes:
      - data:/var/lib/agentwire
    networks: [default, database]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: agentwire
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, since the server that sets up a new cluster answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agentwire]
      interval: 3s
      start_period: 60s

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
