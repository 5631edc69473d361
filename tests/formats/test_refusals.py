"""Errors in the words of each provider and server."""

# ruff: noqa: E501

import pytest

from tokenthrift.formats.refusals import refusal_in

# The words, and then the most that the prompt may have, and what it had.
TOO_LONG = {
    "Anthropic": ("prompt is too long: 213,462 tokens > 200,000 maximum", 200_000, 213_462),
    "Anthropic, through a gateway in Go": (rb'{"message":"prompt is too long: 213462 tokens \u003e 200000 maximum"}', 200_000, 213_462),
    "Anthropic, with the reply": ("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000, decrease input length or `max_tokens` and try again", 178_667, 188_240),
    "Anthropic, in bytes": ("413 {'type': 'request_too_large', 'message': 'Request exceeds the maximum size'}", None, None),
    "OpenAI and Azure": ("This model's maximum context length is 128000 tokens. However, your messages resulted in 130531 tokens (130000 in the messages, 531 in the functions). Please reduce the length of the messages or functions.", 128_000, 130_000),
    "OpenAI, GPT-5": ("Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 509178 tokens. Please reduce the length of the messages.", 272_000, 509_178),
    "OpenAI Responses": ("Your input exceeds the context window of this model. Please adjust your input and try again.", None, None),
    "Gemini": ("400 INVALID_ARGUMENT. The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1_048_575, 1_196_265),
    "Gemini, with no size": ("The input token count exceeds the maximum number of tokens allowed 1048576.", 1_048_576, None),
    "Vertex": ("Unable to submit request because the input token count is 135538 but model only supports up to 131072. Reduce the input token count and try again.", 131_072, 135_538),
    "Bedrock": ("An error occurred (ValidationException) when calling the Converse operation: Input is too long for requested model.", None, None),
    "Bedrock, Titan": ("Too many input tokens. Max input tokens: 8192, request input token count: 9001", 8192, 9001),
    "Bedrock, Nova": ("Input Tokens Exceeded: Number of input tokens exceeds maximum length. Please update the input to try again.", None, None),
    "vLLM 0.8, DeepSeek": ("This model's maximum context length is 16384 tokens. However, you requested 122946 tokens (112946 in the messages, 10000 in the completion). Please reduce the length of the messages or completion.", 6384, 112_946),
    "vLLM 0.10": ("'max_tokens' or 'max_completion_tokens' is too large: 2000. This model's maximum context length is 4096 tokens and your request has 2104 input tokens (2000 > 4096 - 2104).", 2096, 2104),
    "vLLM 0.11": ("This model's maximum context length is 8192 tokens. However, your request has 9000 input tokens. Please reduce the length of the input messages.", 8192, 9000),
    "vLLM 0.16": ("You passed 31745 input tokens and requested 1024 output tokens. However, the model's context length is only 32768 tokens, resulting in a maximum input length of 31744 tokens.", 31_744, None),
    "vLLM 0.20": ("This model's maximum context length is 128000 tokens. However, you requested 65535 output tokens and your prompt contains at least 62466 input tokens, for a total of at least 128001 tokens.", 62_465, None),
    "vLLM, in characters": ("This model's maximum context length is 4096 tokens. However, you requested 96 output tokens and your prompt contains 900000 characters (more than 512000 characters, which is the upper bound for 4000 input tokens).", 4000, None),
    "vLLM's engine": ("The decoder prompt (length 9000) is longer than the maximum model length of 8192.", 8192, 9000),
    "llama.cpp": ("{'message': 'request (2300 tokens) exceeds the available context size (2048 tokens), try increasing it', 'type': 'exceed_context_size_error', 'n_prompt_tokens': 2300, 'n_ctx': 2048}", 2048, 2300),
    "llama.cpp, earlier": ("the request exceeds the available context size, try increasing it", None, None),
    "llama-cpp-python": ("Requested tokens (5000) exceed context window of 4096", 4096, 5000),
    "SGLang": ("The input (281421 tokens) is longer than the model's context length (204800 tokens).", 204_800, 281_421),
    "SGLang, with the reply": ("Requested token count exceeds the model's maximum context length of 32768 tokens. You requested a total of 40000 tokens: 36000 tokens from the input messages and 4000 tokens for the completion.", 28_768, 36_000),
    "SGLang's scheduler": ("Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", 8186, 9000),
    "TGI": ("Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens and 100 `max_new_tokens`", 3996, 5000),
    "TGI, the input alone": ("Input validation error: `inputs` must have less than 4096 tokens. Given: 5000", 4096, 5000),
    "OpenRouter": ("This endpoint's maximum context length is 131072 tokens. However, you requested about 141000 tokens (139000 of text input, 2000 in the output). Please reduce the length of either one.", 129_072, 139_000),
    "Mistral": ("Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length", 32_768, 40_000),
    "xAI": ("This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 131_072, 537_812),
    "Groq": ("Please reduce the length of the messages or completion.", None, None),
    "Cerebras": ("Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192", 8192, 9000),
    "Copilot": ("prompt token count of 130000 exceeds the limit of 128000", 128_000, 130_000),
    "Kimi": ("Your request exceeded model token limit: 262144 (requested: 270000)", 262_144, None),
    "MiniMax": ("invalid params, context window exceeds limit (2013)", None, None),
    "Ollama": ("prompt too long; exceeded max context length by 3000 tokens", None, None),
    "LM Studio": ("The number of tokens to keep from the initial prompt is greater than the context length", None, None),
    "LiteLLM's router": ("litellm.ContextWindowExceededError: litellm._pre_call_checks: Context Window exceeded for given call. Model=gpt-4, Max Input Tokens=8192, Got=9000", 8192, 9000),
}  # fmt: skip

SOMETHING_ELSE = [
    "This request would exceed your organization's rate limit of 30,000 input tokens per minute. Reduce the prompt length or the maximum tokens requested.",
    "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000. The input or output tokens must be reduced.",
    "Requests to the ChatCompletions_Create Operation have exceeded token rate limit of your current pricing tier.",
    "You exceeded your current quota: generate_content_input_token_count, limit: 250000",
    "ThrottlingException: Too many tokens, please wait before trying again.",
    "You have exceeded your daily token limit of 100000.",
    "max_tokens: 200000 > 64000, which is the maximum allowed number of output tokens for claude-sonnet-4-6",
    "max_tokens is too large: 99999. This model supports at most 16384 completion tokens.",
    "max_tokens=9000 cannot be greater than max_model_len=4096.",
    "max_tokens (9000) exceeds the model's context length (4096)",
    "`max_new_tokens` must be <= 1024. Given: 2000",
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 32769. Given: 30 `inputs` tokens and 999999999 `max_new_tokens`",
    "Requested token count exceeds the model's maximum context length of 1000 tokens. You requested a total of 1206 tokens: 6 tokens from the input messages and 1200 tokens for the completion.",
    "This endpoint's maximum context length is 131072 tokens. However, you requested about 132463 tokens (1463 of text input, 131000 in the output).",
    "The response exceeded the 32000 output token limit.",
    "Invalid 'tools[0].function.name': string too long. Expected a string with maximum length 64, but got a string with length 80 instead.",
    "tools.0.custom.name: String should have at most 128 characters",
    "The request is taking too long. Please try again.",
    "context deadline exceeded",
]  # fmt: skip


@pytest.mark.parametrize("provider", TOO_LONG)
def test_a_request_that_is_too_long_shows_its_limit(provider):
    words, limit, size = TOO_LONG[provider]
    assert refusal_in(words)[:3] == ("too long", limit, size)


@pytest.mark.parametrize("words", SOMETHING_ELSE)
def test_what_a_shorter_history_would_not_cure_is_no_refusal(words):
    assert refusal_in(RuntimeError(words)) is None


def test_the_replys_allowance_is_taken_off_once():
    assert not refusal_in(TOO_LONG["OpenRouter"][0]).counts_output
    assert refusal_in(TOO_LONG["Cerebras"][0]).counts_output
