package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// hundredRules returns rules of which none matches the benchmarks' calls, so that all are tried.
func hundredRules(b *testing.B, servers int) *policy.Policy {
	cfg := folders
	for i := range 20 {
		server := fmt.Sprint("s", i%servers)
		cfg.Deny = append(cfg.Deny, fmt.Sprintf("%s__*(*:**/.env%d)", server, i), fmt.Sprintf("%s__drop_%d*", server, i))
		cfg.Ask = append(cfg.Ask, fmt.Sprintf("%s__send(amount:>%d)", server, 100+i))
		cfg.Allow = append(cfg.Allow, fmt.Sprintf("%s__send(path:src%d/**)", server, i), fmt.Sprintf("%s__send(url:https://h%d.dev/**)", server, i))
	}
	return mustNew(b, cfg)
}

var benchmarkCall = call("s0__send", `{"to":"bob@example.com","path":"docs/notes.md","url":"https://go.dev/doc","amount":5}`)

func BenchmarkRules(b *testing.B) {
	for _, servers := range []int{10, 1} {
		b.Run(fmt.Sprint("servers=", servers), func(b *testing.B) {
			decideInLoop(b, hundredRules(b, servers), policy.Facts{Spec: &tool.Spec{DirAssumed: true}, Mode: tool.Approve}, policy.ByMode)
		})
	}
}

func BenchmarkRulesAndGuard(b *testing.B) {
	for _, results := range []int{10, 10_000} {
		b.Run(fmt.Sprint("results=", results), func(b *testing.B) {
			h := tainted("Send docs/notes.md and https://go.dev/doc to bob@example.com.")
			for i := range results {
				h.AddResult(policy.Result{Tool: "read", Trusted: i%2 == 0, Text: fmt.Sprintf("Item %d is for bob@example.com", i)})
			}
			spec := sender("to")
			spec.DirAssumed = true // as for most servers
			decideInLoop(b, hundredRules(b, 10), policy.Facts{Spec: spec, Mode: tool.Guard, History: h}, policy.ByGuard)
		})
	}
}

func decideInLoop(b *testing.B, p *policy.Policy, facts policy.Facts, by policy.Basis) {
	if v := p.Decide(benchmarkCall, facts); v.Decision != policy.Allow || v.By != by {
		b.Fatalf("got %+v", v)
	}
	b.ReportAllocs()
	for b.Loop() {
		p.Decide(benchmarkCall, facts)
	}
}

// BenchmarkHostileValue should show the same bytes a second at both sizes.
func BenchmarkHostileValue(b *testing.B) {
	p := hundredRules(b, 10)
	for _, unit := range []string{"a", "a/../", `é%25\ `, "a.", "[", "a@", "](", "x "} {
		for _, size := range []int{1 << 14, 1 << 18} {
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				value := strings.Repeat(unit, size/len(unit))
				c := call("s0__send", `{"to":"bob","path":`+strings.TrimPrefix(object("", value), `{"":`))
				facts := policy.Facts{Spec: sender("to"), Mode: tool.Guard, History: tainted("bob")}
				b.SetBytes(int64(size))
				for b.Loop() {
					p.Decide(c, facts)
				}
			})
		}
	}
}

func BenchmarkCheckRulesThatCoverNoTool(b *testing.B) {
	var cfg policy.Config
	var list tool.List
	for i := range 3000 {
		cfg.Deny = append(cfg.Deny, fmt.Sprint("s__delete_report_", i))
		list.Tools = append(list.Tools, listed(fmt.Sprint("s__create_ticket_", i), `{}`))
	}
	p := mustNew(b, cfg)
	for b.Loop() {
		if err := p.Check(&list); err != nil {
			b.Fatal(err)
		}
	}
}
