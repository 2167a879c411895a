# Apart from alerts_test.yml, because days of evaluations at its interval are slow.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1h
tests:
  - name: an outage that outlasts the rule's day stays one alert, with its head's name
    interval: 1h
    input_series:
      - {series: 'up{job="gpus", instance="a"}', values: 1 0x250}
      - {series: 'farm_queue_runs{job="gpus", instance="a"}', values: 0 stale}
    alert_rule_test:
      - &outage
        eval_time: 3h
        alertname: FarmHeadDown
        exp_alerts:
          - exp_labels: {severity: critical, job: gpus, instance: a}
            exp_annotations: {summary: "The head a does not answer, so no sweep is running"}
      - {<<: *outage, eval_time: 10d}
