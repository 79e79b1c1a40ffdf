# Four aliases, each sent only what its role needs. Inspecting them takes no key and no network.
models:
  default: orchestrator
  providers:
    custom-proxy:
      baseUrl: http://127.0.0.1:8080/v1
  aliases:
    orchestrator:
      provider: openai
      model: gpt-4-turbo
      contextProfile:
        workspaceFiles: ["AGENTS.md", "SOUL.md", "USER.md", "TOOLS.md", "SKILLS.md"]
        tools: true
        skills: true

    research:
      provider: custom-proxy
      model: research-model
      contextWindow: 8192
      maxTokens: 1024
      contextProfile:
        workspaceFiles: ["USER.md"]
        tools: false
        skills: false

    coding:
      provider: anthropic
      model: claude-3-sonnet
      contextProfile:
        workspaceFiles: ["AGENTS.md", "USER.md", "TOOLS.md"]
        tools: true
        skills: true

    chat:
      provider: openai
      model: gpt-3.5-turbo
      contextProfile:
        workspaceFiles: ["USER.md"]
        tools: false
        skills: false

tools:
  local_time:
    description: The current date and time in a time zone.
    parameters:
      type: object
      properties:
        zone: {type: string, description: "An IANA name, such as Asia/Tokyo"}
      required: [zone]
    command: [python3, ./tools/local_time.py]

  days_between:
    description: The number of days from one date to another.
    parameters:
      type: object
      properties:
        start: {type: string, description: YYYY-MM-DD}
        end: {type: string, description: YYYY-MM-DD}
      required: [start, end]
    command: [python3, ./tools/days_between.py]
