package agent

import (
	"log/slog"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// Config describes an agent. Only Model is needed.
type Config struct {
	Model        llm.Model
	Instructions string
	Effort       string // reasoning effort, such as "low" or "high"

	Tools        []tool.Set   // hubs and Go functions
	Hosted       []llm.Hosted // servers that the provider connects to
	HostedSearch bool         // adds the provider's own tool search
	Middleware   []Middleware // the first is outermost

	// Approver is asked whenever a run needs a person. With none, the run pauses.
	Approver Approver

	// DefaultApproval is the mode of tools that name none. Unset, it is
	// [tool.Ask] if there is an Approver, and otherwise [tool.Approve].
	DefaultApproval tool.Mode

	// Store keeps sessions. With none, they stay in memory until they are
	// deleted through [Agent.Store].
	Store Store

	// ToolSearch says when definitions load on demand.
	ToolSearch ToolSearch

	// Summarize replaces older turns with a summary when the window is nearly
	// full. Without it, the run ends with [llm.ErrContextWindow].
	Summarize bool

	// MaxTurns limits the model requests of one run, those of sub-agents
	// included. The default is 25.
	MaxTurns int

	// MaxCost is a ceiling on one run, in US dollars. It needs a known price.
	MaxCost float64

	// MaxResultChars caps what the model sees of one result. The default is a
	// quarter of the window, at four characters a token.
	MaxResultChars int

	// ReadChars limits one use of the read_truncated_result tool. The default
	// is the cap on a result; a negative value removes the tool.
	ReadChars int

	MaxOutputTokens    int // of one turn; the default is the model's limit
	MaxParallelCalls   int // the default is 16
	MaxAttachmentBytes int // of one message; the default is 32 MiB
	MaxJSONDepth       int // of arguments, schemas and answers; the default is 200

	Logger *slog.Logger
}

// ToolSearch says when the model is given a search tool in place of every definition.
type ToolSearch string

// The settings of [Config.ToolSearch].
const (
	SearchAuto ToolSearch = "auto" // the default: past a tenth of the window, or the provider's count
	SearchOn   ToolSearch = "on"
	SearchOff  ToolSearch = "off"
)
