apiVersion: agentprofiles.io/v1
kind: AgentProfile
metadata:
  namespace: openclaw
  name: medium
extends: openclaw/base
spec:
  common: {}
