# Alert rules for Prometheus. They expect the scrape job to be named millrace.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: up{job="millrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}."
          description: "Check that the process runs, and that the token is right."
      - alert: MillraceJobFailed
        expr: millrace_job_state{state="failed"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.query }} has failed."
          description: "sys.job_stats has the error. Once the cause is mended, RESUME the job."
      - alert: MillraceJobRestarting
        expr: increase(millrace_job_restarts_total[10m]) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.query }} keeps being retried."
          description: "sys.job_stats and the log have the error."
      - alert: MillraceJobBehind
        expr: millrace_job_lag_seconds > 300 and on (instance, query) millrace_job_state{state="running"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.query }} has been behind for {{ $value | humanizeDuration }}."
          description: "sys.operators marks the bottleneck."
      - alert: MillraceWatermarkStalled
        expr: changes(millrace_operator_watermark_timestamp_seconds{operator="Scan"}[15m]) == 0 and on (instance, query, operator_id) increase(millrace_operator_messages_sent_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.query }} reads rows, and its watermark stands still."
          description: "No window closes meanwhile. A quiet partition or file may be holding it back."
      - alert: MillraceRowsRejected
        expr: rate(millrace_job_rejected_rows_total[5m]) > 0.01 * rate(millrace_job_rows_read_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.query }} sets aside more than 1% of its rows."
          description: "sys.rejected_rows has the latest, and why."
      - alert: MillraceFunctionFailing
        expr: rate(millrace_function_errors_total[5m]) > 0.01 * rate(millrace_function_rows_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Revision {{ $labels.revision }} of {{ $labels.function }} fails on more than 1% of its rows."
          description: "sys.function_stats has the last error, and sys.function_pins the jobs that hold the revision."
      - alert: MillraceFunctionTimingOut
        expr: increase(millrace_function_timeouts_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Revision {{ $labels.revision }} of {{ $labels.function }} exceeds its time limit."
          description: "Each such row holds up its job for the whole limit."
      - alert: MillraceCheckpointsFailing
        expr: increase(millrace_checkpoint_failures_total[10m]) > 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The checkpoints of {{ $labels.query }} fail."
          description: "Check the free disk space, and the sink's destination."
      - alert: MillraceCheckpointStuck
        expr: millrace_checkpoint_pending_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A checkpoint of {{ $labels.query }} has been under way for {{ $value | humanizeDuration }}."
          description: "A sink publishes nothing meanwhile. sys.operators marks the bottleneck."
      - alert: MillraceDiskFilling
        expr: predict_linear(millrace_disk_free_bytes[1h], 4 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within four hours."
          description: "Writes are refused, and jobs wait, once it is."
      - alert: MillraceCompactionsBehind
        expr: millrace_pebble_read_amplification > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Compactions on {{ $labels.instance }} do not keep up."
          description: "Reads slow down, and writes may stall. Check the throughput of the disk."
      - alert: MillraceMemoryOverLimit
        expr: process_resident_memory_bytes > 1.25 * millrace_memory_limit_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes well over its memory limit."
          description: "See memory_bytes in sys.function_stats, and state_bytes in sys.operators."
