package llm

import (
	"encoding/json"
	"fmt"

	"github.com/belay-go/belay/secret"
)

// Hosted is an MCP server that the model's provider connects to. The provider
// receives its credentials, and its calls bypass the gate, middleware and caps.
// What a provider cannot honour is an error from [Model.Check].
type Hosted struct {
	Label       string
	URL         string
	ConnectorID string // OpenAI only, in place of URL
	Description string
	SSE         bool // Fireworks only: the server speaks the legacy SSE transport

	Token   secret.Value
	Headers map[string]secret.Value

	// AllowedTools limits what the model sees. Nil allows every tool, and an
	// empty list none.
	AllowedTools []string

	// AllowedFilter is OpenAI's alternative to AllowedTools.
	AllowedFilter *ToolFilter

	// RequireApproval is "always" or "never". Only OpenAI has an approval step,
	// and there the default is "always".
	RequireApproval string

	// AskFor and SkipApprovalFor are OpenAI's per-tool alternative to RequireApproval.
	AskFor, SkipApprovalFor *ToolFilter

	// DeferLoading hides the server's tools until the provider's search finds
	// them. It needs [Request.HostedSearch].
	DeferLoading bool

	// Anthropic's own toolset keys, as its documentation spells their values.
	DefaultConfig, Configs, CacheControl json.RawMessage
}

// A ToolFilter selects tools of a hosted server on OpenAI.
type ToolFilter struct {
	Names    []string `json:"tool_names,omitzero"`
	ReadOnly *bool    `json:"read_only,omitempty"`
}

// Format writes the label and the address, less its query, for every verb.
func (h Hosted) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "%s (%s%s)", h.Label, secret.URL(h.URL), h.ConnectorID)
}

// MarshalJSON writes h with its credentials masked and its URL's query left out.
func (h Hosted) MarshalJSON() ([]byte, error) {
	type plain Hosted
	h.URL = secret.URL(h.URL)
	return json.Marshal(plain(h))
}
