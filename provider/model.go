package provider

import (
	"cmp"
	"context"
	"strings"

	"github.com/belay-go/belay/llm"
)

type model struct{ info llm.Info }

func newModel(v vendor, id string, cfg Config) (*model, error) {
	if cfg.APIKey.IsZero() && v.envKey() == "" && v.name != nameCompatible {
		return nil, noKey(strings.Join(v.keyVars, " or "))
	}
	l := lookup(v.name, id)
	return &model{llm.Info{Provider: v.name, ID: id, Window: cmp.Or(cfg.Window, l.window),
		MaxOutput: cmp.Or(cfg.MaxOutput, l.maxOutput), Price: cmp.Or(cfg.Price, l.price())}}, nil
}

func (m *model) Info() llm.Info { return m.info }

func (m *model) Check(*llm.Request) ([]string, error) { return nil, nil }

func (m *model) Generate(context.Context, *llm.Request) (*llm.Response, error) {
	return nil, &llm.Error{Provider: m.info.Provider, Kind: llm.ErrUnsupported, Message: "its wire format is not built yet"}
}
