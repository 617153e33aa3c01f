apiVersion: v2
name: farpoint
description: Replicas of farpoint serve on one model directory, with their alerts and dashboard
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.25.0-0"
