# The `crawler` command, with PostgreSQL's driver. compose.yaml runs the service from it.
FROM python:3.13-slim-bookworm

WORKDIR /opt/crawler
COPY pyproject.toml setup.py README.md ./
COPY crawler crawler
RUN pip install --no-cache-dir ".[postgres,parquet]"
COPY conf conf

RUN useradd --create-home crawler && install -d -o crawler /data
USER crawler
WORKDIR /data
ENV CRAWLER_CONFIG=/opt/crawler/conf/crawler.toml CRAWLER_DATA=/data
ENTRYPOINT ["crawler"]
