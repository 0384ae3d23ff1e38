# The ready routes of llm-pi-ai (see src/plugins/providers/profile.h). A family holds for each id that starts with its
# name. Where it gives a window, the server is not asked, which saves a round trip before the first request.
anthropic:
  api: anthropic-messages
  baseURL: https://api.anthropic.com
  baseURLEnv: ANTHROPIC_BASE_URL
  apiKeyEnv: ANTHROPIC_API_KEY
  keyAdvice: Anthropic issues keys at https://platform.claude.com.
  catalog: anthropic
  defaultContextWindow: 200000
  defaultMaxTokens: 32000
  defaultInput: [text, image]

gemini:
  baseURL: https://generativelanguage.googleapis.com
  baseURLEnv: GOOGLE_GEMINI_BASE_URL
  basePath: /v1beta/openai
  apiKeyEnv: GEMINI_API_KEY
  keyAdvice: Google issues keys at https://aistudio.google.com/apikey.
  catalog: gemini
  defaultInput: [text, image]
  compat: { requiresThoughtSignatures: true }
  families:
    gemini-: { reasoningEfforts: [low, medium, high] }
    gemini-2.5-flash: { reasoningEfforts: ["off", low, medium, high] }

openai:
  api: openai-responses
  baseURL: https://api.openai.com/v1
  baseURLEnv: OPENAI_BASE_URL
  apiKeyEnv: OPENAI_API_KEY
  keyAdvice: OpenAI issues keys at https://platform.openai.com/api-keys.
  reasoning: medium
  defaultInput: [text, image]
  compat: { maxTokensField: max_completion_tokens, supportsStore: true }
  # OpenAI's list of models gives no limits. From GPT-5 on, input past 272,000 tokens is refused or costs more.
  families:
    gpt-4.1: { contextWindow: 1047576, maxTokens: 32768, reasoningEfforts: false }
    gpt-4o: { contextWindow: 128000, maxTokens: 16384, reasoningEfforts: false }
    gpt-5: { contextWindow: 272000, maxTokens: 128000, reasoningEfforts: [low, medium, high] }
    gpt-5.: { reasoningEfforts: ["off", low, medium, high, xhigh] }
    gpt-5.1: { reasoningEfforts: ["off", low, medium, high] }
    gpt-5.6: { reasoningEfforts: ["off", low, medium, high, xhigh, max] }
    gpt-6: { contextWindow: 272000, maxTokens: 128000, reasoningEfforts: [low, medium, high, xhigh, max] }
    o3: { contextWindow: 200000, maxTokens: 100000, reasoningEfforts: [low, medium, high] }
    o3-mini: { input: [text] }
    o4: { contextWindow: 200000, maxTokens: 100000, reasoningEfforts: [low, medium, high] }

openrouter:
  baseURL: https://openrouter.ai/api/v1
  baseURLEnv: OPENROUTER_BASE_URL
  apiKeyEnv: OPENROUTER_API_KEY
  keyAdvice: OpenRouter issues keys at https://openrouter.ai/keys.
  catalog: openrouter
  compat: { thinkingFormat: openrouter }
  families:
    anthropic/: { compat: { cacheControlFormat: anthropic } }
    ~anthropic/: { compat: { cacheControlFormat: anthropic } }
    deepseek/: { compat: { requiresReasoningContentOnAssistantMessages: true } }

llama.cpp:
  baseURL: http://127.0.0.1:8080
  baseURLEnv: LLAMA_BASE_URL
  basePath: /v1
  apiKeyEnv: LLAMA_API_KEY
  local: true
  catalog: llama.cpp
  defaultContextWindow: 32768
  compat: { thinkingFormat: qwen-chat-template, allowEmptySignature: true }

ollama:
  baseURL: http://127.0.0.1:11434
  baseURLEnv: OLLAMA_HOST
  basePath: /v1
  apiKeyEnv: OLLAMA_API_KEY
  local: true
  catalog: ollama
  defaultContextWindow: 32768
  # Without a limit it writes on past the window, forgetting the start.
  alwaysLimitsOutput: true

vllm:
  baseURL: http://127.0.0.1:8000
  baseURLEnv: VLLM_BASE_URL
  basePath: /v1
  apiKeyEnv: VLLM_API_KEY
  local: true
  defaultContextWindow: 32768
