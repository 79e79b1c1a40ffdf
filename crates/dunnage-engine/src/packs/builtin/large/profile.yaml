apiVersion: agentprofiles.io/v1
kind: AgentProfile
metadata:
  namespace: openclaw
  name: large
extends: openclaw/base
spec:
  common: {}
