apiVersion: v2
name: agentwire
description: Self-hosted, multi-user service for coding agents, with a pod for each user
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
