package mcphub

import (
	"time"

	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// A Transport is the way to reach a server.
type Transport string

// The transports. With none named, a Command means Stdio, and a URL means HTTP
// with a fallback to SSE.
const (
	Stdio Transport = "stdio"
	HTTP  Transport = "http" // Streamable HTTP
	SSE   Transport = "sse"  // the legacy HTTP+SSE transport
)

// A Server says how to reach one MCP server and what may be done with it.
// It needs a Name, and either a Command or a URL.
type Server struct {
	Name      string
	Transport Transport

	Command    string
	Args       []string
	Env        map[string]secret.Value // merged into a small base set
	InheritEnv bool                    // merges Env into this process's whole environment instead
	Dir        string

	URL         string
	Headers     map[string]secret.Value
	BearerToken secret.Value
	OAuth       OAuth

	Approval     tool.Mode            // the default is [tool.Ask]
	ToolApproval map[string]tool.Mode // by the server's own spelling; cannot loosen [tool.Deny]
	AllowedTools []string             // nil allows every tool, and an empty list none
	BlockedTools []string

	Roots          []string // folders to offer; none by default
	NoInstructions bool     // keeps the server's instructions from the model

	ConnectTimeout time.Duration // the default is 30 seconds
	CallTimeout    time.Duration // the default is 10 minutes
	IdleTimeout    time.Duration // silence during a call; the default is 5 minutes

	Disabled bool
	Required bool // listing fails without this server
	Lazy     bool // with a stored tool list, starts only at its first call
	Pin      bool // offers only the definitions that were accepted

	// Unusable, if set, is why the entry cannot be used, such as a variable that
	// is not set. The server keeps its place, is reported as failed and is never started.
	Unusable error
}
