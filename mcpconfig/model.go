package mcpconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider"
)

// A model is a member of "models", with its variables unexpanded.
type model struct {
	provider, id, baseURL, apiKey string

	headers           map[string]string
	extraBody         json.RawMessage
	window, maxOutput int
	vision            bool
	price             *llm.Price
}

func isProvider(name string) bool {
	return slices.Contains([]string{"anthropic", "openai", "gemini", "fireworks", "compatible"}, name)
}

func (r *reader) model(o *textfile.Object) (*model, error) {
	m := &model{
		provider: word(o.String("provider")), id: o.String("id"),
		baseURL: o.String("baseUrl"), apiKey: o.String("apiKey"), headers: o.StringMap("headers"),
		extraBody: o.Child(o.Take("extraBody")).JSON(),
		window:    o.Int("window", math.MaxInt32), maxOutput: o.Int("maxOutput", math.MaxInt32),
		vision: o.Bool("vision", true), price: r.price(o.Child(o.Take("price"))),
	}
	if m.provider != "" && !isProvider(m.provider) && !vars.Has(m.provider) {
		o.Fail(o.Get("provider").Errorf(`"provider" must be anthropic, openai, gemini, fireworks or compatible, not %q`, m.provider))
	}
	r.unknownKeys(o, nil)
	return m, about("model", o.Key, o.Err())
}

func (r *reader) price(o *textfile.Object) *llm.Price {
	if !o.Exists() {
		return nil
	}
	// A missing half would count as free, and defeat a cost limit.
	if !o.Get("input").Exists() || !o.Get("output").Exists() {
		o.Fail(o.Errorf(`"price" needs "input" and "output", in USD per million tokens`))
	}
	defer r.unknownKeys(o, nil)
	const limit = 1e6
	return &llm.Price{
		Input: o.Number("input", limit), Output: o.Number("output", limit),
		CacheRead: o.Number("cacheRead", limit), CacheWrite: o.Number("cacheWrite", limit),
	}
}

// ResolveModel returns the arguments of [provider.New] for a name from "models"
// or a model id. An empty name means the config's own "model", if it has one.
func (c *Config) ResolveModel(name string) (string, provider.Config, error) {
	var x expander
	if name == "" {
		if name = x.text("model", c.Model); x.err != nil {
			return "", provider.Config{}, x.err
		}
	}
	name = strings.TrimSpace(name)
	m := c.models[name]
	for _, known := range c.ModelNames() {
		if m == nil && strings.EqualFold(known, name) {
			name, m = known, c.models[known]
		}
	}
	prefix, bare := splitID(name)
	// An override for an id also holds when the id comes after its provider.
	if other := c.models[bare]; m == nil && other != nil && other.id == "" && cmp.Or(other.provider, prefix) == prefix {
		m = other
	}
	if m == nil {
		return name, provider.Config{}, nil
	}
	id := cmp.Or(x.text("id", m.id), name)
	if vendor := x.text("provider", m.provider); vendor != "" {
		id = vendor + ":" + strings.TrimPrefix(id, vendor+":")
	}
	cfg := provider.Config{
		APIKey: x.secret("apiKey", m.apiKey), BaseURL: strings.TrimSpace(x.text("baseUrl", m.baseURL)),
		Headers: x.headers(m.headers), ExtraBody: x.json("extraBody", m.extraBody),
		Window: m.window, MaxOutput: m.maxOutput, NoVision: !m.vision,
	}
	if m.price != nil {
		cfg.Price = new(*m.price)
	}
	if x.err != nil {
		return "", provider.Config{}, fmt.Errorf("model %q: %w", name, x.err)
	}
	return id, cfg, nil
}

// ModelNames returns the names in "models", sorted.
func (c *Config) ModelNames() []string { return sortedKeys(c.models) }

func splitID(id string) (vendor, bare string) {
	if vendor, bare, ok := strings.Cut(id, ":"); ok && isProvider(vendor) {
		return vendor, bare
	}
	return "", id
}
