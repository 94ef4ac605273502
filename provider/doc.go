// Package provider connects to the services that run models: Anthropic, OpenAI,
// Gemini, Fireworks, OpenRouter, Ollama and any endpoint that speaks Chat
// Completions. The packages below it add Azure, Bedrock and Vertex AI.
//
// As in the official SDKs, OPENAI_ORG_ID and OPENAI_PROJECT_ID set their headers,
// and ANTHROPIC_CUSTOM_HEADERS and OPENAI_CUSTOM_HEADERS add one for each line of
// "Name: value". [Config.Headers] win.
//
// A cloud's credentials are fetched at the first request, and refreshed before they
// expire. If they cannot be had, nothing is sent and the error matches
// [llm.ErrAuth]. Every token and secret key is masked.
//
// For Ollama, [Config.Window] may be smaller than the server's but not larger,
// since Ollama would cut the prompt without a word. Its local models are free.
// OpenRouter's listed price serves a cost ceiling, and each reply's own charge the
// bill. If a ceiling needs either price, call Discover before making the agent.
//
// # Retries
//
// No connection, a 429 and a 529 are always retried. So is a 503, unless the
// request has hosted servers. A 408, a 409, any other 5xx, and a stream that
// breaks, stalls or is unusable are retried only without [llm.Request.BillOnce] and
// hosted servers. Nothing else is: a policy's error is a refused turn, and a spend
// limit is a quota even with status 429. The wait is the provider's, or else about
// 0.5, 1 and 2 seconds; one of over a minute is returned as an error. JSON in a
// reply may nest 200 levels deep.
//
// # Files
//
// One request is assumed to take 100 files of 22 MiB in all on Anthropic, or 20 if
// one is over 2,000 pixels, a GIF or a WebP; 14 MiB for Claude on Bedrock and
// Vertex AI; 30 of 7 MiB on Fireworks; and 500 of 32 MiB elsewhere. Past that, the
// oldest become notes, down to half the limit, with a warning. So does a file that
// is too large, or is not the PNG or JPEG that it claims to be. Images are never
// resized, and a PDF's pages are not counted.
//
// # Schemas and tools
//
// A tool's schema is adapted on a copy. A union at the root becomes one object,
// Gemini gets copies in place of references, and PHP's [] for {} is mended. On
// Anthropic a parameter such as $top is offered as _top. A tool that cannot be
// adapted is left out, with a warning.
//
// An output schema that a provider cannot enforce goes into the instructions.
// Anthropic, OpenAI and Gemini 3 take one beside tools; for others an agent makes a
// final request. Anthropic, and OpenAI from GPT-5.4, defer tools natively.
//
// # Reasoning
//
// An effort becomes adaptive thinking from Claude 4.6, and before it a budget of
// 2,048, 8,192 or 24,576 tokens, up to half the output limit. It is
// reasoning.effort on OpenAI, thinkingLevel on Gemini (a budget on Gemini 2), and
// reasoning_effort elsewhere. A model that lacks the level gets its highest below
// that, or else its lowest. Claude takes neither a temperature nor a forced call
// beside an effort.
//
// Reasoning and signatures go back only to the provider that made them. Claude's
// thinking is valid only after the same instructions, tools and messages, so it is
// left out when those change. If a provider rejects earlier reasoning, it is left
// out for good and the request is made once more. OpenAI's commentary is reasoning,
// unless the turn has nothing else.
//
// # Hosted servers
//
// Gemini, compatible endpoints, and Claude on Bedrock and Vertex AI take none, and
// no provider takes a loopback or private address. Fireworks uses its Responses API
// for them, and exposes every tool whatever is allowed. A turn whose hosted call or
// search was left unfinished goes back to the model as text. If Anthropic's own
// search found a tool that is later removed, it may reject that session until the
// tool is back or its search is off.
//
// # Checked against scripted replies only
//
// Prefix-bound thinking, Anthropic's tool listings, OpenAI's client-run tool
// search, approvals and hosted calls replayed without stored responses, function
// calls on Fireworks, Gemini's continuations and malformed calls, vLLM, error
// wordings, strict chat templates, calls written as text, reasoning effort, renamed
// parameters, limits on files, Claude on Azure, Bedrock's Mantle and stream errors,
// other publishers on Vertex AI, the clouds' cache breakpoints, and what OpenRouter
// and Ollama's cloud say of a model.
//
// The clouds' recordings are read in Go's module cache:
//
//	go -C bench mod download && go test ./provider/internal/hosttest
package provider
