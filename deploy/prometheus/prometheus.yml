global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - recording_rules.yml
  - alerting_rules.yml

scrape_configs:
  # The rules know the servers by this job name.
  - job_name: farpoint
    # For servers with --token-file, which otherwise withhold the series of drift and errors:
    # authorization: {credentials_file: token}
    static_configs:
      - targets: ["server:9464"]
