# The service on one machine. See docs/guides/operations.md.
x-worker: &worker
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on: [rabbitmq, postgres]
  volumes: ["data:/data"]
  environment:
    CRAWLER_BROKER: amqp://crawler:${CRAWLER_PASSWORD:?set it in .env, in letters and digits}@rabbitmq:5672/%2F
    CRAWLER_STORE: postgresql://crawler:${CRAWLER_PASSWORD}@postgres:5432/crawler

services:
  scheduler:
    <<: *worker
    command: [scheduler]
  downloader:
    <<: *worker
    command: [downloader]
  parser:
    <<: *worker
    command: [parser]
    deploy: { replicas: 2 }
  admin:
    <<: *worker
    command: [admin, --host, 0.0.0.0, --allow-host, localhost]
    ports: ["127.0.0.1:8900:8900"]

  rabbitmq:
    image: rabbitmq:4.2
    # Its data is kept under the name of its host.
    hostname: rabbitmq
    restart: unless-stopped
    volumes: ["broker:/var/lib/rabbitmq", "./conf/rabbitmq.conf:/etc/rabbitmq/conf.d/20-crawler.conf:ro"]
    environment:
      RABBITMQ_DEFAULT_USER: crawler
      RABBITMQ_DEFAULT_PASS: ${CRAWLER_PASSWORD}
  postgres:
    image: postgres:15
    restart: unless-stopped
    volumes: ["store:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: crawler
      POSTGRES_PASSWORD: ${CRAWLER_PASSWORD}

volumes: { data: {}, broker: {}, store: {} }
