// Package declared gathers the credentials that models and tool sets declare.
package declared

import (
	"cmp"
	"context"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// AddModel adds a model's credentials to masker. The model may be nil.
func AddModel(masker *secret.Masker, model llm.Model) {
	if model != nil {
		holder, _ := model.(secret.Holder)
		masker.Include(cmp.Or(model.Info().Secrets, holder))
	}
}

// AddHosted adds the credentials of servers that a provider connects to.
func AddHosted(masker *secret.Masker, servers []llm.Hosted) {
	for _, h := range servers {
		masker.Add(h.Token)
		masker.AddURL(h.URL)
		for name, value := range h.Headers {
			masker.AddHeader(name, value)
		}
	}
}

// AddHolders adds the credentials of the sets that tell them with no I/O.
func AddHolders(masker *secret.Masker, sets []tool.Set) {
	for _, set := range sets {
		if holder, ok := set.(secret.Holder); ok {
			masker.Include(holder)
		}
	}
}

// A storer lists the tools that it knows without waiting for any server.
type storer interface {
	Stored(ctx context.Context) *tool.List
}

// AddSets adds the credentials of all the sets. A wrapper or a pool declares
// them only when it is used, which is too late for a prompt, so it is listed now.
func AddSets(ctx context.Context, masker *secret.Masker, sets []tool.Set) {
	for _, set := range sets {
		var list *tool.List
		switch set := set.(type) {
		case nil, *tool.Function:
		case secret.Holder:
			masker.Include(set)
		case storer:
			list = set.Stored(secret.NewContext(ctx, masker))
		default:
			list, _ = set.List(secret.NewContext(ctx, masker)) // a run lists it again, and meets the error then
		}
		if list != nil {
			masker.Include(list.Secrets)
		}
	}
}
