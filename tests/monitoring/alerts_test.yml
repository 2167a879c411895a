rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: only a confirmed regression alerts, and it lasts through a restart of the head
    interval: 1m
    input_series:
      - series: farm_case_baseline_ratio{op="Op", case="noisy", host="a", device="GPU", driver="2"}
        values: 3x60
      - series: farm_case_regression_ratio{op="Op", case="c", host="a", device="GPU", driver="2"}
        values: _x5 1.5x4 stale _x3 1.5x4 stale
    alert_rule_test:
      - {eval_time: 3m, alertname: FarmRegression}
      - &regression
        eval_time: 5m
        alertname: FarmRegression
        exp_alerts:
          - exp_labels: {severity: warning, op: Op, case: c, host: a, device: GPU, driver: "2"}
            exp_annotations: {summary: "Op c takes 1.50 times its baseline on a (GPU, 2)"}
      - {<<: *regression, eval_time: 13m}
      - {eval_time: 35m, alertname: FarmRegression}

  - name: an adapter that is slower as a whole alerts
    interval: 1m
    input_series:
      - series: farm_adapter_regression_ratio{host="a", device="GPU", driver="2"}
        values: _x5 2x10
    alert_rule_test:
      - {eval_time: 3m, alertname: FarmAdapterSlower}
      - eval_time: 6m
        alertname: FarmAdapterSlower
        exp_alerts:
          - exp_labels: {severity: warning, host: a, device: GPU, driver: "2"}
            exp_annotations: {summary: "GPU (2) on a as a whole takes 2.00 times its baselines"}

  - name: a wrong output alerts for a day, on installed drivers only
    interval: 5m
    input_series:
      - series: farm_case_wrong_since_timestamp_seconds{op="Op", case="c", host="a", device="GPU", driver="2"}
        values: _x2 600x320
      - series: farm_case_wrong_since_timestamp_seconds{op="Op", case="c", host="a", device="GPU", driver="1"}
        values: 0x320
      - series: farm_adapter_current{host="a", device="GPU", driver="2"}
        values: 1x320
      - series: farm_adapter_current{host="a", device="GPU", driver="1"}
        values: 0x320
    alert_rule_test:
      - {eval_time: 5m, alertname: FarmWrongOutput}
      - eval_time: 10m
        alertname: FarmWrongOutput
        exp_alerts:
          - exp_labels: {severity: critical, op: Op, case: c, host: a, device: GPU, driver: "2"}
            exp_annotations: {summary: "Op c has a wrong output on a (GPU, 2)"}
      - {eval_time: 25h, alertname: FarmWrongOutput}

  - name: an alert names a runtime other than wgpu
    input_series:
      - {series: 'farm_case_wrong_since_timestamp_seconds{op="Op", case="c", host="a", device="GPU", driver="2", runtime="dawn"}', values: 0x5}
      - {series: 'farm_adapter_current{host="a", device="GPU", driver="2", runtime="dawn"}', values: 1x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: FarmWrongOutput
        exp_alerts:
          - exp_labels: {severity: critical, op: Op, case: c, host: a, device: GPU, driver: "2", runtime: dawn}
            exp_annotations: {summary: "Op c has a wrong output on a (GPU, 2, dawn)"}

  - name: a sweep is missed after an hour, or after twelve if it is still running
    interval: 5m
    input_series:
      - {series: 'farm_schedule_due_timestamp_seconds{schedule="failed"}', values: 0x160}
      - {series: 'farm_schedule_running{schedule="failed"}', values: 0x160}
      - {series: 'farm_schedule_due_timestamp_seconds{schedule="long"}', values: 0x160}
      - {series: 'farm_schedule_running{schedule="long"}', values: 1x160}
      - {series: 'farm_schedule_due_timestamp_seconds{schedule="fine"}', values: 0x5 86400x155}
      - {series: 'farm_schedule_running{schedule="fine"}', values: 1x5 0x155}
    alert_rule_test:
      - {eval_time: 55m, alertname: FarmSweepMissed}
      - eval_time: 70m
        alertname: FarmSweepMissed
        exp_alerts:
          - &failed
            exp_labels: {severity: warning, schedule: failed}
            exp_annotations: {summary: "Schedule failed is overdue; `farm schedule list` says why"}
      - eval_time: 13h
        alertname: FarmSweepMissed
        exp_alerts:
          - *failed
          - exp_labels: {severity: warning, schedule: long}
            exp_annotations: {summary: "Schedule long is overdue; `farm schedule list` says why"}

  - name: a machine is offline when all its adapters stay away longer than a reboot
    interval: 1m
    input_series:
      - {series: 'farm_adapter_up{host="gone", card="0"}', values: 1 0x30}
      - {series: 'farm_adapter_up{host="gone", card="1"}', values: 1 0x30}
      - {series: 'farm_adapter_up{host="rebooted", card="2"}', values: 1 0x7 1x22}
      - {series: 'farm_adapter_up{host="partly", card="3"}', values: 0x30}
      - {series: 'farm_adapter_up{host="partly", card="4"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: FarmMachineOffline}
      - eval_time: 12m
        alertname: FarmMachineOffline
        exp_alerts:
          - exp_labels: {severity: warning, host: gone}
            exp_annotations: {summary: Machine gone is offline}

  - name: a quarantine alerts until it is lifted
    interval: 1m
    input_series:
      - {series: 'farm_adapter_quarantined{host="a", device="GPU", driver="2"}', values: 0x4 1x4 0x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: FarmAdapterQuarantined}
      - eval_time: 6m
        alertname: FarmAdapterQuarantined
        exp_alerts:
          - exp_labels: {severity: warning, host: a, device: GPU, driver: "2"}
            exp_annotations: {summary: "GPU (2) on a keeps failing and is quarantined"}
      - {eval_time: 25m, alertname: FarmAdapterQuarantined}

  - name: a head that stays down alerts under any job's name, and no other target does
    interval: 1m
    input_series:
      - {series: 'up{job="farm", instance="a"}', values: 1 0x10 1x10}
      - {series: 'farm_queue_runs{job="farm", instance="a"}', values: 0 stale _x10 0x10}
      - {series: 'up{job="kubernetes-pods", instance="b", pod="p"}', values: 1 0x10 1x10}
      - {series: 'farm_queue_runs{job="kubernetes-pods", instance="b", pod="p"}', values: 2 stale _x10 0x10}
      - {series: 'up{job="gpus", instance="restarted"}', values: 1 0x2 1x18}
      - {series: 'farm_queue_runs{job="gpus", instance="restarted"}', values: 0 stale _x2 0x18}
      - {series: 'up{job="kubernetes-pods", instance="database"}', values: 1 0x21}
      - {series: 'up{job="node", instance="a"}', values: 0x22}
    alert_rule_test:
      - {eval_time: 3m, alertname: FarmHeadDown}
      - eval_time: 7m
        alertname: FarmHeadDown
        exp_alerts:
          - exp_labels: {severity: critical, job: farm, instance: a}
            exp_annotations: {summary: "The head a does not answer, so no sweep is running"}
          - exp_labels: {severity: critical, job: kubernetes-pods, instance: b, pod: p}
            exp_annotations: {summary: "The head b does not answer, so no sweep is running"}
      - {eval_time: 13m, alertname: FarmHeadDown}
      - {eval_time: 20m, alertname: FarmHeadDown}

  - name: a head that has never answered alerts, and so does one that is no longer a target
    interval: 1m
    input_series:
      - {series: 'up{job="pods", instance="a"}', values: 0x9 1x4 stale}
      - {series: 'farm_queue_runs{job="pods", instance="a"}', values: _x10 0x4 stale}
      - {series: 'up{job="pods", instance="replacement"}', values: _x25 1x5}
      - {series: 'farm_queue_runs{job="pods", instance="replacement"}', values: _x25 0x5}
    alert_rule_test:
      - &nameless
        eval_time: 7m
        alertname: FarmHeadDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The head does not answer, so no sweep is running"}
      - {eval_time: 12m, alertname: FarmHeadDown}
      - {<<: *nameless, eval_time: 22m}
      - {eval_time: 26m, alertname: FarmHeadDown}
