# For `promtool test rules`. Each alert is given a series that must raise it, and one that must not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="pairmq",instance="a"}', values: 1 0x30}
      - {series: 'up{job="pairmq",instance="b"}', values: 1x9 0 1x20}
      - {series: 'up{job="other",instance="a"}', values: 0x30}
    alert_rule_test:
      - alertname: PairMQDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: pairmq, instance: a}
            exp_annotations:
              summary: "a does not answer scrapes. See dspmq."

  - interval: 1m
    input_series:
      - {series: 'pairmq_controller_up{instance="a"}', values: 0x30}
      - {series: 'pairmq_controller_up{instance="b"}', values: 1x9 0 1x20}
      - {series: 'pairmq_controller_up{instance="follower"}', values: 0x30}
      - {series: 'pairmq_standby{instance="follower"}', values: 1x30}
    alert_rule_test:
      - alertname: PairMQControllerAway
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a serves no calls: its controller is recovering or hung."

  - interval: 1m
    input_series:
      - {series: 'pairmq_protected{instance="a"}', values: 0x30}
      - {series: 'pairmq_controller_up{instance="a"}', values: 1x30}
      - {series: 'pairmq_protected{instance="follower"}', values: 0x30}
      - {series: 'pairmq_controller_up{instance="follower"}', values: 0x30}
      - {series: 'pairmq_protected{instance="b"}', values: 1x8 0 0 1x20}
      - {series: 'pairmq_controller_up{instance="b"}', values: 1x30}
    alert_rule_test:
      - alertname: PairMQUnprotected
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a lacks a process or a backup. See pairmq status."

  - interval: 1m
    input_series:
      - {series: 'pairmq_incarnations_total{instance="a"}', values: 1x5 2x25}
      - {series: 'pairmq_incarnations_total{instance="b"}', values: 3x5 1x25}
    alert_rule_test:
      - alertname: PairMQRecovered
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a had to recover from its journal, and connections were broken."

  - interval: 1m
    input_series:
      - {series: 'pairmq_process_restarts_total{instance="a",process="amqaudit"}', values: 0+1x30}
      - {series: 'pairmq_process_restarts_total{instance="a",process="amqzxma0"}', values: 7x5 8x25}
    alert_rule_test:
      - alertname: PairMQProcessKeepsDying
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process: amqaudit}
            exp_annotations:
              summary: "amqaudit keeps dying on a. The log says why."

  - interval: 1m
    input_series:
      - {series: 'pairmq_queue_depth{queue="FULL"}', values: 81x30}
      - {series: 'pairmq_queue_max_depth{queue="FULL"}', values: 100x30}
      - {series: 'pairmq_queue_depth{queue="ROOMY"}', values: 81x30}
      - {series: 'pairmq_queue_max_depth{queue="ROOMY"}', values: 5000x30}
    alert_rule_test:
      - alertname: PairMQQueueFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: FULL}
            exp_annotations:
              summary: "FULL is over 80% of MAXDEPTH. When it is full, puts fail with 2053."

  - interval: 1m
    input_series:
      - {series: 'pairmq_queue_oldest_message_age_seconds{queue="STUCK"}', values: 900+60x30}
      - {series: 'pairmq_queue_oldest_message_age_seconds{queue="BUSY"}', values: 5x30}
      - {series: 'pairmq_queue_oldest_message_age_seconds{queue="SYSTEM.RETAINED.PUB.QUEUE"}', values: 900+60x30}
    alert_rule_test:
      - alertname: PairMQMessagesWaiting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: STUCK}
            exp_annotations:
              summary: "A message has waited on STUCK for over 15 minutes."

  - interval: 1m
    input_series:
      - {series: 'pairmq_queue_depth{queue="DEV.DEAD.LETTER.QUEUE"}', values: 1x30}
      - {series: 'pairmq_queue_depth{queue="APP.DLQ"}', values: 0x30}
      - {series: 'pairmq_queue_depth{queue="ORDERS"}', values: 9x30}
    alert_rule_test:
      - alertname: PairMQDeadLetters
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: DEV.DEAD.LETTER.QUEUE}
            exp_annotations:
              summary: "DEV.DEAD.LETTER.QUEUE holds messages that could not be delivered."

  - interval: 1m
    input_series:
      - {series: 'pairmq_queue_lost_messages_total{queue="NOW"}', values: 0x5 3x25}
      - {series: 'pairmq_queue_lost_messages_total{queue="LONG.AGO"}', values: 3x30}
    alert_rule_test:
      - alertname: PairMQMessagesLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: NOW}
            exp_annotations:
              summary: "NOW lost non-persistent messages with a cache manager (2208)."

  - interval: 1m
    input_series:
      - {series: 'pairmq_channel_status{channel="CUT",status="RETRYING"}', values: 1x6 0 1x23}
      - {series: 'pairmq_channel_status{channel="BACK",status="RETRYING"}', values: 1x3 0x27}
      - {series: 'pairmq_channel_status{channel="BACK",status="RUNNING"}', values: 0x3 1x27}
    alert_rule_test:
      - alertname: PairMQChannelRetrying
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, channel: CUT, status: RETRYING}
            exp_annotations:
              summary: "Channel CUT cannot reach its partner."

  - interval: 1m
    input_series:
      - {series: 'pairmq_channel_in_doubt{channel="CUT"}', values: 1x30}
      - {series: 'pairmq_channel_instances{channel="CUT"}', values: 0x30}
      - {series: 'pairmq_channel_in_doubt{channel="BUSY"}', values: 1x30}
      - {series: 'pairmq_channel_instances{channel="BUSY"}', values: 1x30}
    alert_rule_test:
      - alertname: PairMQChannelInDoubt
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, channel: CUT}
            exp_annotations:
              summary: "Channel CUT is down with a batch in doubt."

  - interval: 1m
    input_series:
      - {series: 'pairmq_cache_used_bytes{cache="small"}', values: 90x30}
      - {series: 'pairmq_cache_limit_bytes{cache="small"}', values: 100x30}
      - {series: 'pairmq_cache_used_bytes{cache="DEFAULT"}', values: 90x30}
      - {series: 'pairmq_cache_limit_bytes{cache="DEFAULT"}', values: 1000x30}
    alert_rule_test:
      - alertname: PairMQCacheFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, cache: small}
            exp_annotations:
              summary: "Cache small is over 80% of MemoryLimit. At the limit, puts fail with 2071."

  - interval: 1m
    input_series:
      - {series: 'pairmq_journal_disk_available_bytes{instance="a"}', values: 9x30}
      - {series: 'pairmq_journal_disk_size_bytes{instance="a"}', values: 100x30}
      - {series: 'pairmq_journal_disk_available_bytes{instance="b"}', values: 11x30}
      - {series: 'pairmq_journal_disk_size_bytes{instance="b"}', values: 100x30}
    alert_rule_test:
      - alertname: PairMQDiskFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The journal's disk on a has under 10% left."

  - interval: 1m
    input_series:
      - {series: 'pairmq_journal_refusals_total{instance="a"}', values: 0x8 4x22}
      - {series: 'pairmq_journal_refusals_total{instance="b"}', values: 0 4x30}
    alert_rule_test:
      - alertname: PairMQJournalFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "The journal's disk on a is full: persistent puts fail with 2102."

  - interval: 1m
    input_series:
      - {series: 'pairmq_journal_sync_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+90x30}
      - {series: 'pairmq_journal_sync_duration_seconds_bucket{instance="a",le="0.25"}', values: 0+100x30}
      - {series: 'pairmq_journal_sync_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x30}
      - {series: 'pairmq_journal_sync_duration_seconds_bucket{instance="b",le="0.1"}', values: 0+100x30}
      - {series: 'pairmq_journal_sync_duration_seconds_bucket{instance="b",le="0.25"}', values: 0+100x30}
      - {series: 'pairmq_journal_sync_duration_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - alertname: PairMQSlowSyncs
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The slowest 1% of syncs on a take over 100 ms, and commits wait for them."

  - interval: 1m
    input_series:
      - {series: 'pairmq_replica_quorum{instance="a"}', values: 0x30}
      - {series: 'pairmq_replica_quorum{instance="b"}', values: 1x9 0 1x20}
    alert_rule_test:
      - alertname: PairMQNoQuorum
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a is cut off from a majority of its group."

  - interval: 1m
    input_series:
      - {series: 'pairmq_replica_leading{instance="a"}', values: 1x30}
      - {series: 'pairmq_replica_member_connected{instance="a",member="b"}', values: 1x30}
      - {series: 'pairmq_replica_member_connected{instance="a",member="c"}', values: 0x30}
      - {series: 'pairmq_replica_leading{instance="b"}', values: 0x30}
      - {series: 'pairmq_replica_member_connected{instance="b",member="c"}', values: 0x30}
    alert_rule_test:
      - alertname: PairMQMemberOutOfTouch
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, member: c}
            exp_annotations:
              summary: "The leader, a, cannot reach member c."
