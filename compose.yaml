# Servers for trying memkit on one machine. The project's CI has no Docker, so this file is not run there.
#   MEMKIT_PASSWORD=... docker compose up postgres
services:
  postgres: # postgresql://postgres:$MEMKIT_PASSWORD@localhost/postgres
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${MEMKIT_PASSWORD:?set MEMKIT_PASSWORD}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]

  redis: # redis://:$MEMKIT_PASSWORD@localhost
    image: redis:8
    command: >-
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --requirepass ${MEMKIT_PASSWORD:?set MEMKIT_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]

  chroma: # http://localhost:8000
    image: chromadb/chroma:1.5.9
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["chroma:/data"]

  neo4j: # neo4j://neo4j:$MEMKIT_PASSWORD@localhost
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${MEMKIT_PASSWORD:?set MEMKIT_PASSWORD}
      NEO4J_dbms_usage__report_enabled: "false"
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]

volumes: { postgres: {}, redis: {}, chroma: {}, neo4j: {} }
