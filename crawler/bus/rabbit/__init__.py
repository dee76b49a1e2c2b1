"""The bus of the service: RabbitMQ, through pika."""
