package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/host"
	"github.com/belay-go/belay/secret"
)

// ErrNoKey reports that an API key is needed and none is set.
var ErrNoKey = host.ErrNoKey

// Config adjusts a model. The zero Config is ready to use.
type Config struct {
	// APIKey defaults to the provider's usual variable, such as
	// ANTHROPIC_API_KEY. A compatible endpoint takes an optional BELAY_API_KEY.
	APIKey secret.Value

	// BaseURL defaults to the provider's usual variable, such as
	// OPENAI_BASE_URL, and then to its public address. A query is kept.
	BaseURL string

	// Headers are added to every request, and replace belay's own. With an
	// Authorization, api-key, x-api-key or x-goog-api-key header, no key is
	// needed and none is read from the environment. A value that looks like a
	// credential is masked in replies and errors, unless it is [secret.Plain].
	Headers map[string]secret.Value

	// ExtraBody is a JSON object that is merged into every request as a merge
	// patch (RFC 7386), so null removes a field. It cannot set the conversation
	// or the tools.
	ExtraBody json.RawMessage

	// HTTPClient defaults to a shared client that obeys the proxy variables.
	// Whichever is used, a redirect to another origin is refused.
	HTTPClient *http.Client

	// Hosts adds to the prefixes that an id may have.
	Hosts []Host

	// Deployment is what a cloud calls the model, if that is not its id: the name
	// of an Azure deployment, or the ARN of a Bedrock inference profile.
	Deployment string

	// These default to the cloud's usual variables and files.
	Region  string // Bedrock's region, or Vertex AI's location
	Project string // Vertex AI's project
	Profile string // a profile in the AWS config

	// Window, MaxOutput and Price replace the values of the built-in table. A model
	// that it lacks has no price, and the limits of its family, with a warning. One
	// of no known family has a window of 32,768 and an output limit of 4,096.
	Window    int
	MaxOutput int
	Price     *llm.Price

	NoVision bool // sends a note in place of each image and PDF
	NoCache  bool // turns Anthropic's prompt caching off

	// MaxRetries limits how often a failed request is sent again. Zero means 3,
	// and a negative number none.
	MaxRetries int

	MaxReplyBytes int           // of one reply; zero means 64 MiB
	IdleTimeout   time.Duration // the longest silence from the provider; zero means 10 minutes

	Logger *slog.Logger // takes a debug record for each attempt
}

// A Host is a service that needs a cloud's SDK. It comes from a package below
// this one, so that only a program which imports that package links the SDK.
type Host host.Handle

// New returns the model that id names, and sends nothing. The id shows its
// provider ("claude-sonnet-5-5"), or follows "anthropic:", "openai:", "gemini:",
// "fireworks:", "openrouter:", "ollama:" or "compatible:". An empty id means the
// default model of the first of these providers whose key is in the environment.
//
// A model of OpenRouter or Ollama is an [llm.Discoverer].
func New(id string, cfg Config) (llm.Model, error) {
	h, id, err := resolve(strings.TrimSpace(id), &cfg)
	if err != nil {
		return nil, err
	}
	m, err := newModel(h, id, &cfg)
	if err != nil {
		return nil, err
	}
	if m.endpoint.Describe != nil {
		return newDiscoverer(h, m, cfg), nil
	}
	return m, nil
}

// KeyVariables returns the names of the environment variables that may hold a
// provider's key, so that a program can mask those that it does not use too.
func KeyVariables(hosts ...Host) []string {
	var names []string
	for _, h := range allHosts(hosts) {
		names = append(names, h.KeyVariables...)
		names = append(names, h.SecretVariables...)
	}
	return names
}

// allHosts returns the built-in hosts, and then the added ones.
func allHosts(added []Host) []*host.Host {
	hosts := builtInHosts()
	for _, handle := range added {
		if h := host.Handle(handle).Host(); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// resolve returns the host of id, and the id without its prefix.
func resolve(id string, cfg *Config) (*host.Host, string, error) {
	if id == "" {
		return defaultModel(cfg)
	}
	hosts := allHosts(cfg.Hosts)
	prefix, rest, hasPrefix := strings.Cut(id, ":")
	var prefixes []string
	for _, h := range hosts {
		prefixes = append(prefixes, h.Name+":")
		if !hasPrefix || !strings.EqualFold(prefix, h.Name) {
			continue
		}
		model := cmp.Or(strings.TrimSpace(rest), h.DefaultModel)
		if model == "" {
			return nil, "", fmt.Errorf("%q names no model; write it as in %s", id, host.LocalExample)
		}
		return h, model, nil
	}
	if hasPrefix && slices.Contains([]string{"azure", "bedrock", "vertex"}, prefix) {
		return nil, "", fmt.Errorf("%q needs %s.Host in Config.Hosts, from the package provider/%[2]s", id, prefix)
	}
	for _, h := range hosts {
		if h.Serves != nil && h.Serves(id) {
			return h, id, nil
		}
	}
	last := len(prefixes) - 1
	return nil, "", fmt.Errorf("cannot tell who serves the model %q; put %s or %s before it",
		id, strings.Join(prefixes[:last], ", "), prefixes[last])
}

func defaultModel(cfg *Config) (*host.Host, string, error) {
	// A guess could send one provider's key to another.
	if !cfg.APIKey.IsZero() {
		return nil, "", errors.New("an API key was given but no model; name the model that the key is for")
	}
	for _, h := range builtInHosts() {
		if h.DefaultModel != "" && h.EnvKey() != "" {
			return h, h.DefaultModel, nil
		}
	}
	return nil, "", host.NoKey("ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or FIREWORKS_API_KEY")
}
