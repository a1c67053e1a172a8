# Run by promtool. Samples are a minute apart.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - name: a quiet service raises nothing
    interval: 1m
    input_series:
      - { series: 'pundit_redis_up{pundit_namespace="p"}', values: 1x40 }
      - { series: 'pundit_workers{pundit_namespace="p"}', values: 2x40 }
      - { series: 'pundit_worker_ready{pundit_namespace="p"}', values: 1x40 }
      - { series: 'pundit_ranker_up{pundit_namespace="p"}', values: 1x40 }
      - { series: 'pundit_ranker_state{pundit_namespace="p",state="live"}', values: 1x40 }
      - { series: 'pundit_ranker_state{pundit_namespace="p",state="loading"}', values: 0x40 }
      - { series: 'pundit_records_total{pundit_namespace="p"}', values: 500x40 }
      - { series: 'pundit_rejected_records_total{pundit_namespace="p",reason="bad_id"}', values: 100x40 }
      - { series: 'pundit_lag_records{pundit_namespace="p"}', values: 0x40 }
      - { series: 'pundit_outbox_events{pundit_namespace="p"}', values: 0x40 }
      - { series: 'pundit_ranker_refreshes_total{pundit_namespace="p"}', values: 1x40 }
      - { series: 'pundit_ranker_refresh_seconds{pundit_namespace="p"}', values: 20x40 } # the first load
      - { series: 'pundit_alerts_total{pundit_namespace="p"}', values: 3x40 }
      - { series: 'pundit_alerts_recent{pundit_namespace="p"}', values: 0x40 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }

  - name: a busy service raises nothing, and two reports of 0.6% rejects do not add up
    interval: 1m
    input_series:
      - { series: 'pundit_redis_up{pundit_namespace="p"}', values: 1x40 }
      - { series: 'pundit_records_total{pundit_namespace="p",instance="a"}', values: 0+1000x40 }
      - { series: 'pundit_records_total{pundit_namespace="p",instance="b"}', values: 0+1000x40 }
      - { series: 'pundit_rejected_records_total{pundit_namespace="p",instance="a",reason="bad_id"}', values: 0+6x40 }
      - { series: 'pundit_rejected_records_total{pundit_namespace="p",instance="b",reason="bad_id"}', values: 0+6x40 }
      - { series: 'pundit_lag_records{pundit_namespace="p"}', values: 500x40 }
      - { series: 'pundit_outbox_events{pundit_namespace="p"}', values: 9000-100x40 } # draining
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'pundit_redis_up{pundit_namespace="p",instance="a"}', values: 0x40 }
      - { series: 'pundit_redis_up{pundit_namespace="p",instance="b"}', values: 1x40 }
      - { series: 'pundit_workers{pundit_namespace="p"}', values: 0x40 }
      - { series: 'pundit_worker_ready{pundit_namespace="p"}', values: 0x40 }
      - { series: 'pundit_ranker_up{pundit_namespace="p"}', values: 0x40 }
      - { series: 'pundit_ranker_state{pundit_namespace="p",state="live"}', values: 0x40 }
      - { series: 'pundit_records_total{pundit_namespace="p"}', values: 0+1000x40 }
      - { series: 'pundit_rejected_records_total{pundit_namespace="p",reason="bad_id"}', values: 0+6x40 }
      - { series: 'pundit_rejected_records_total{pundit_namespace="p",reason="malformed"}', values: 0+6x40 }
      - { series: 'pundit_lag_records{pundit_namespace="p"}', values: 1500x40 }
      - { series: 'pundit_outbox_events{pundit_namespace="p"}', values: 3x40 }
      - { series: 'pundit_ranker_refreshes_total{pundit_namespace="p"}', values: 0+8x40 }
      - { series: 'pundit_ranker_refresh_seconds{pundit_namespace="p"}', values: 7x40 }
      - { series: 'pundit_boards_refused{pundit_namespace="p"}', values: 1x40 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="PunditRedisDown"}', value: 1 }
          - { labels: '{alertname="PunditNoWorkers"}', value: 1 }
          - { labels: '{alertname="PunditNoRanker"}', value: 1 }
          - { labels: '{alertname="PunditRankerNotLive"}', value: 1 }
          - { labels: '{alertname="PunditWorkerNotReady"}', value: 1 }
          - { labels: '{alertname="PunditFallingBehind"}', value: 1 }
          - { labels: '{alertname="PunditOutboxStuck"}', value: 1 }
          - { labels: '{alertname="PunditRejecting"}', value: 1 }
          - { labels: '{alertname="PunditBoardLimit"}', value: 1 }
          - { labels: '{alertname="PunditSlowRefresh"}', value: 1 }

  - name: each burst of unusual ratings fires for an hour, also one from before the first scrape
    interval: 1m
    input_series:
      - { series: 'pundit_redis_up{pundit_namespace="p"}', values: 1x200 }
      - { series: 'pundit_alerts_total{pundit_namespace="p"}', values: 1x99 2x100 }
      - { series: 'pundit_alerts_recent{pundit_namespace="p"}', values: 1x99 2x100 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ labels: '{alertname="PunditUnusualRatings"}', value: 1 }]
      - { expr: ALERTS, eval_time: 90m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 101m
        exp_samples: [{ labels: '{alertname="PunditUnusualRatings"}', value: 1 }]
      - { expr: ALERTS, eval_time: 170m, exp_samples: [] }

  - name: silence is an alert too
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="PunditUnmonitored"}', value: 1 }
