apiVersion: v2
name: freshet
description: A proxy between Prometheus and autoscalers
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [autoscaling, keda, prometheus]
