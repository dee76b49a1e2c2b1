"""The bus of an embedded crawl: socket pairs that behave as RabbitMQ does."""
