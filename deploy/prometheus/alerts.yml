# keep_firing_for (Prometheus 2.42 or later) holds an alert through a restart of the head, so it notifies once.
groups:
  - name: farm
    rules:
      - alert: FarmRegression
        expr: farm_case_regression_ratio
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.op }} {{ $labels.case }} takes {{ $value | printf "%.2f" }} times its baseline
            on {{ $labels.host }} ({{ $labels.device }}, {{ $labels.driver }}{{ with $labels.runtime }}, {{ . }}{{ end }})

      - alert: FarmWrongOutput
        # After a day it is no longer news. The dashboards list it until it is fixed.
        expr: >-
          time() - farm_case_wrong_since_timestamp_seconds < 24 * 3600
          and on (card, device, driver, backend, runtime) (farm_adapter_current == 1)
        keep_firing_for: 10m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.op }} {{ $labels.case }} has a wrong output
            on {{ $labels.host }} ({{ $labels.device }}, {{ $labels.driver }}{{ with $labels.runtime }}, {{ . }}{{ end }})

      - alert: FarmSweepMissed
        # A sweep has an hour to start or be made up for, and twelve to finish.
        expr: >-
          (time() - farm_schedule_due_timestamp_seconds > 3600 unless farm_schedule_running == 1)
          or time() - farm_schedule_due_timestamp_seconds > 12 * 3600
        for: 5m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: Schedule {{ $labels.schedule }} is overdue; `farm schedule list` says why

      - alert: FarmMachineOffline
        expr: max by (host) (farm_adapter_up) == 0
        # Long enough for a reboot.
        for: 10m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: Machine {{ $labels.host }} is offline

      - alert: FarmAdapterSlower
        expr: farm_adapter_regression_ratio
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.device }} ({{ $labels.driver }}{{ with $labels.runtime }}, {{ . }}{{ end }}) on {{ $labels.host }} as a whole
            takes {{ $value | printf "%.2f" }} times its baselines

      - alert: FarmAdapterQuarantined
        expr: farm_adapter_quarantined == 1
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.device }} ({{ $labels.driver }}{{ with $labels.runtime }}, {{ . }}{{ end }}) on {{ $labels.host }} keeps failing and is quarantined

      - alert: FarmHeadDown
        # The other alerts have no data while this one fires. A head is a target that has served the farm's metrics,
        # whatever its job is called, and the alert's own series remembers that through an outage of any length.
        # The last line is for a head that has never answered, or that service discovery no longer lists.
        expr: >-
          up == 0 and on (job, instance) (
            present_over_time(farm_queue_runs[1d]) or present_over_time(ALERTS{alertname="FarmHeadDown"}[1d])
          )
          or on () absent(farm_queue_runs)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The head {{ with $labels.instance }}{{ . }} {{ end }}does not answer, so no sweep is running
