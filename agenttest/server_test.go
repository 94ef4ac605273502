package agenttest_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newHub(t *testing.T, functions ...*tool.Function) *mcphub.Hub {
	t.Helper()
	hub, err := mcphub.New(mcphub.Config{Servers: []mcphub.Server{agenttest.Server("shop", functions...)}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { hub.Close() })
	return hub
}

func raw(name string, handler tool.Handler) *tool.Function {
	return &tool.Function{Spec: tool.Spec{Name: name}, Handler: handler}
}

func TestServerCarriesDefinitionsAndResults(t *testing.T) {
	type order struct {
		Number int64 `json:"number"`
	}
	next := tool.Func("next", "Adds one.", func(_ context.Context, o order) (order, error) { return order{o.Number + 1}, nil })
	next.ReadOnly, next.Approval = true, tool.Ask
	hub := newHub(t, next,
		raw("fail", func(context.Context, *tool.Call) (*tool.Result, error) { return nil, errors.New("closed") }),
		raw("rich", func(_ context.Context, call *tool.Call) (*tool.Result, error) {
			call.Progress(tool.Progress{Done: 1, Total: 2})
			return &tool.Result{Content: []tool.Content{
				{Text: call.Meta["note"]},
				{File: &tool.File{MediaType: "image/png", Data: []byte("png")}},
				{File: &tool.File{MediaType: "application/pdf", Data: []byte("pdf")}},
			}}, nil
		}))

	spec, err := hub.Resolve(t.Context(), "shop__next")
	if err != nil || !spec.ReadOnly || spec.Approval != tool.Ask || spec.Description != "Adds one." || !strings.Contains(string(spec.InputSchema), "number") {
		t.Errorf("spec = %+v, %v", spec, err)
	}
	res, err := hub.Call(t.Context(), &tool.Call{Name: "shop__next", Arguments: []byte(`{"number":1152921504606846976}`)})
	if err != nil || string(res.Structured) != `{"number":1152921504606846977}` {
		t.Errorf("next = %+v, %v", res, err)
	}
	if res, err := hub.Call(t.Context(), &tool.Call{Name: "shop__fail"}); err != nil || !res.IsError || res.Text() != "closed" {
		t.Errorf("fail = %+v, %v", res, err)
	}

	var progress tool.Progress
	res, err = hub.Call(t.Context(), &tool.Call{Name: "shop__rich", Meta: map[string]string{"note": "hi"}, Progress: func(p tool.Progress) { progress = p }})
	if err != nil {
		t.Fatal(err)
	}
	var files string
	for _, c := range res.Content {
		if c.File != nil {
			files += string(c.File.Data)
		}
	}
	if res.Content[0].Text != "hi" || files != "pngpdf" || progress.Total != 2 {
		t.Errorf("rich = %+v with progress %v", res, progress)
	}
}

func TestServerSeesACancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	told := make(chan struct{})
	hub := newHub(t, raw("wait", func(ctx context.Context, _ *tool.Call) (*tool.Result, error) {
		cancel()
		<-ctx.Done()
		close(told)
		return nil, nil
	}))
	if _, err := hub.Call(ctx, &tool.Call{Name: "shop__wait"}); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v", err)
	}
	<-told
}

func TestServerNamesAFunctionThatItCannotServe(t *testing.T) {
	for _, f := range []*tool.Function{
		tool.Func("odd", "", func(context.Context, chan int) (string, error) { return "", nil }),
		tool.Func("odd", "", func(context.Context, string) (string, error) { return "", nil }),
	} {
		if _, err := newHub(t, f).Refresh(t.Context()); err == nil || !strings.Contains(err.Error(), `"odd"`) {
			t.Errorf("error = %v", err)
		}
	}
}
