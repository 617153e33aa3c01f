global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - recording_rules.yml
  - alerting_rules.yml

scrape_configs:
  # The rules know the servers by this job name.
  - job_name: farpoint
    static_configs:
      - targets: ["server:9464"]
