# Every process reports the service-wide series, so these rules take `max` over processes, never `sum`.
groups:
  - name: pundit
    rules:
      - alert: PunditUnmonitored
        expr: absent(pundit_redis_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Pundit process is being scraped
          description: Start a worker, or check the scrape job and its bearer token.

      - alert: PunditRedisDown
        expr: min by (pundit_namespace) (pundit_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A process cannot use Redis
          description: Ratings wait in Kafka meanwhile. /readyz gives the cause.

      - alert: PunditNoWorkers
        expr: max by (pundit_namespace) (pundit_workers) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No worker is running
          description: Nothing is read and lag is unknown. The last worker's log says why it stopped.

      - alert: PunditNoRanker
        expr: max by (pundit_namespace) (pundit_ranker_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No worker holds the ranker's lease
          description: Boards and events are frozen. Read the workers' logs.

      - alert: PunditRankerNotLive
        expr: max by (pundit_namespace) (pundit_ranker_state{state="live"}) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The ranker is still catching up or loading
          description: It publishes nothing until it is done. Check that lag is falling.

      - alert: PunditWorkerNotReady
        expr: pundit_worker_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A worker is not ready
          description: Its /readyz gives the cause.

      - alert: PunditFallingBehind
        expr: >-
          max by (pundit_namespace) (pundit_lag_records)
          > 60 * max by (pundit_namespace) (rate(pundit_records_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The backlog is more than a minute's work
          description: Add workers, up to one for each partition, or Redis shards if Redis is the limit.

      - alert: PunditOutboxStuck
        expr: >-
          max by (pundit_namespace) (min_over_time(pundit_outbox_events[5m])) > 0
          and max by (pundit_namespace) (delta(pundit_outbox_events[5m])) >= 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Events are not reaching Kafka
          description: They are kept in Redis. Check the broker, and write access to the output topics.

      - alert: PunditRejecting
        expr: >-
          sum by (pundit_namespace) (max by (pundit_namespace, reason) (rate(pundit_rejected_records_total[5m])))
          > 0.01 * max by (pundit_namespace) (rate(pundit_records_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than 1% of records are rejected
          description: "`pundit dead-letters` shows them and why."

      - alert: PunditBoardLimit
        expr: max by (pundit_namespace) (pundit_boards_refused) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: New boards are left out, as the limit is reached
          description: Their ratings count on their other boards. Rebuild with a coarser template in input.boards.

      - alert: PunditSlowRefresh
        expr: max by (pundit_namespace) (min_over_time(pundit_ranker_refresh_seconds[5m])) > 5
          and max by (pundit_namespace) (increase(pundit_ranker_refreshes_total[5m])) > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Refreshes take more than 5 seconds
          description: Boards trail the ratings by that much. Give the workers more CPU, or lower k or depth.

      - alert: PunditUnusualRatings
        # The second half is for an alert that a new service raised before its first scrape.
        expr: >-
          max by (pundit_namespace) (increase(pundit_alerts_total[1h])) > 0
          or (max by (pundit_namespace) (pundit_alerts_recent) > 0
          unless max by (pundit_namespace) (max_over_time(pundit_alerts_recent[1d] offset 1h)) > 0)
        labels: { severity: warning }
        annotations:
          summary: An item has had a burst of ratings that are unlike its past
          description: "They still count. `pundit alerts` lists the bursts, with the command that excludes one."
