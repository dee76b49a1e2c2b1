# Alerts on the admin's /metrics, scraped as the job `crawler`. docs/guides/monitoring.md says what to do for each.
groups:
  - name: rabbit-crawler
    rules:
      - alert: CrawlerDown
        expr: >-
          up{job="crawler"} == 0 or crawler_broker_up == 0
        for: 2m
        annotations:
          summary: "The admin page, its store or the broker does not answer."
      - alert: CrawlerWorkersMissing
        expr: >-
          crawler_workers{role!="renderer"} == 0
        for: 2m
        annotations:
          summary: "No {{ $labels.role }} is running."
      - alert: CrawlerStalled
        expr: >-
          crawler_stalled_seconds > 600
        for: 1m
        annotations:
          summary: "The crawl {{ $labels.crawl }} has work pending and sends no request."
      - alert: CrawlerFailing
        expr: >-
          delta(crawler_urls{state="failed"}[15m]) > 20
          and ignoring(state) delta(crawler_urls{state="failed"}[15m])
          > ignoring(state) delta(crawler_urls{state="fetched"}[15m])
        for: 5m
        annotations:
          summary: "Most URLs of the crawl {{ $labels.crawl }} fail."
      - alert: CrawlerBlocked
        expr: >-
          crawler_waiting_sites{kind="blocked"} > 0
        for: 30m
        annotations:
          summary: "Sites block the crawl {{ $labels.crawl }}."
      - alert: CrawlerDeadLetters
        expr: >-
          crawler_queue_depth{queue="crawler.dead"} > 0
        for: 10m
        annotations:
          summary: "There are messages that no worker could use."
      - alert: CrawlerDiskLow
        expr: >-
          crawler_disk_free_bytes < 8 * crawler_disk_floor_bytes
        for: 5m
        annotations:
          summary: "The store's disk is filling, and crawls pause at its floor."
      - alert: CrawlerMixedReleases
        expr: >-
          crawler_releases > 1
        for: 30m
        annotations:
          summary: "Workers run different releases."
