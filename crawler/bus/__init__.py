"""What carries messages between the workers: RabbitMQ, or sockets on one machine."""
