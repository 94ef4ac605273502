package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
)

func TestCost(t *testing.T) {
	price := &llm.Price{Input: 2, Output: 10, CacheRead: 0.2, LongAbove: 100_000, Long: &llm.Price{Input: 10, Output: 50}}
	for usage, want := range map[llm.Usage]string{
		{}:           "$0.0000",
		{Input: 1}:   "<$0.0001",
		{Input: 1e5}: "$0.2000",
		{Input: 200, CacheRead: 8000, CacheWrite: 1000, Output: 200}: "$0.0060",
		{Input: 1, CacheRead: 1e5, Output: 1000}:                     "$1.0500",
	} {
		if got := price.Cost(usage).String(); got != want {
			t.Errorf("%+v costs %s, want %s", usage, got, want)
		}
	}
}

func TestUnknownCost(t *testing.T) {
	known := llm.Cost{USD: 0.5, Known: true}
	unknown := known.Add((*llm.Price)(nil).Cost(llm.Usage{Input: 1}))
	data, _ := json.Marshal([]llm.Cost{known, unknown})
	var back []llm.Cost
	if err := json.Unmarshal(data, &back); err != nil || string(data) != "[0.5,null]" || fmt.Sprint(back) != "[$0.5000 unknown]" {
		t.Errorf("%s came back as %v, %v", data, back, err)
	}
}

func TestHostedNeverPrintsACredential(t *testing.T) {
	req := llm.Request{Hosted: []llm.Hosted{{
		Label: "wiki", URL: "https://example.com/mcp?key=canary", Token: secret.New("canary"),
		Headers: map[string]secret.Value{"X-Key": secret.New("canary")},
	}}}
	data, err := json.Marshal(req.Hosted)
	if out := fmt.Sprintf("%s %v %+v %#v", data, req, req, req); err != nil || strings.Contains(out, "canary") || !strings.Contains(out, "example.com/mcp") {
		t.Errorf("%s, %v", out, err)
	}
}
