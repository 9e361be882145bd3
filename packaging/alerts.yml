# Prometheus alert rules for PairMQ. Name this file under rule_files, and call the scrape job
# pairmq. The thresholds are a start: set them to what your applications can bear.
groups:
  - name: pairmq-health
    rules:
      - alert: PairMQDown
        expr: up{job="pairmq"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes. See dspmq."

      - alert: PairMQControllerAway
        expr: pairmq_controller_up == 0 unless pairmq_standby == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} serves no calls: its controller is recovering or hung."

      - alert: PairMQUnprotected
        expr: pairmq_protected == 0 and pairmq_controller_up == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lacks a process or a backup. See pairmq status."

      - alert: PairMQRecovered
        expr: pairmq_incarnations_total > 1 and changes(pairmq_incarnations_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} had to recover from its journal, and connections were broken."

      - alert: PairMQProcessKeepsDying
        expr: increase(pairmq_process_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.process }} keeps dying on {{ $labels.instance }}. The log says why."

  - name: pairmq-messages
    rules:
      - alert: PairMQQueueFilling
        expr: pairmq_queue_depth > 0.8 * pairmq_queue_max_depth
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} is over 80% of MAXDEPTH. When it is full, puts fail with 2053."

      - alert: PairMQMessagesWaiting
        expr: pairmq_queue_oldest_message_age_seconds{queue!~"SYSTEM\\..*"} > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A message has waited on {{ $labels.queue }} for over 15 minutes."

      - alert: PairMQDeadLetters
        expr: pairmq_queue_depth{queue=~".*(DEAD\\.LETTER|DLQ).*"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} holds messages that could not be delivered."

      - alert: PairMQMessagesLost
        expr: increase(pairmq_queue_lost_messages_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} lost non-persistent messages with a cache manager (2208)."

      - alert: PairMQChannelRetrying
        expr: max_over_time(pairmq_channel_status{status="RETRYING"}[2m]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Channel {{ $labels.channel }} cannot reach its partner."

      - alert: PairMQChannelInDoubt
        expr: pairmq_channel_in_doubt == 1 and pairmq_channel_instances == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Channel {{ $labels.channel }} is down with a batch in doubt."

  - name: pairmq-resources
    rules:
      - alert: PairMQCacheFilling
        expr: pairmq_cache_used_bytes > 0.8 * pairmq_cache_limit_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Cache {{ $labels.cache }} is over 80% of MemoryLimit. At the limit, puts fail with 2071."

      - alert: PairMQDiskFilling
        expr: pairmq_journal_disk_available_bytes < 0.1 * pairmq_journal_disk_size_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The journal's disk on {{ $labels.instance }} has under 10% left."

      - alert: PairMQJournalFull
        expr: increase(pairmq_journal_refusals_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The journal's disk on {{ $labels.instance }} is full: persistent puts fail with 2102."

      - alert: PairMQSlowSyncs
        expr: histogram_quantile(0.99, rate(pairmq_journal_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The slowest 1% of syncs on {{ $labels.instance }} take over 100 ms, and commits wait for them."

  - name: pairmq-replication
    rules:
      - alert: PairMQNoQuorum
        expr: pairmq_replica_quorum == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is cut off from a majority of its group."

      - alert: PairMQMemberOutOfTouch
        expr: pairmq_replica_member_connected == 0 and ignoring(member) pairmq_replica_leading == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The leader, {{ $labels.instance }}, cannot reach member {{ $labels.member }}."
