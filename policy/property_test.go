package policy_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/internal/workspace/labels"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A generator draws from few enough names and values that rules and calls often meet.
type generator struct {
	*rand.Rand
	t *testing.T
}

func newGenerator(t *testing.T) generator { return generator{rand.New(rand.NewPCG(1, 2)), t} }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var (
	decisions = []policy.Decision{policy.Allow, policy.Ask, policy.Deny}
	modes     = []tool.Mode{tool.Approve, tool.Guard, tool.AskWrites, tool.Ask, tool.Deny}
)

func (g generator) rule(d policy.Decision) policy.Rule {
	text := pick(g, "files__read", "files__*", "mcp__mail__send", "*")
	if g.IntN(4) > 0 {
		text += "(" + pick(g, "path", "to", "to.id") + ":" + pick(g, "docs/**", "**/.env", "*", `"bob"`, "<=100", "true", "https://go.dev/**", "*@a.org") + ")"
	}
	r := mustParse(g.t, d, text, pick(g, policy.FromConfig, policy.FromProject, policy.FromFlag, policy.FromGrant))
	r.Servers = pick(g, nil, []string{"files"})
	return r
}

func (g generator) call() policy.Call {
	var members []string
	for range g.IntN(3) {
		value := pick(g, `"docs/a"`, `"docs/../.env"`, `"bob"`, `"b@a.org"`, `"https://go.dev/a"`, "50", "500", "true", "null")
		value = pick(g, value, value, "["+value+`,"bob"]`, `{"id":`+value+"}")
		members = append(members, pick(g, `"path":`, `"to":`, `"To":`)+value)
	}
	return call(pick(g, "files__read", "files__write", "mail__send"), "{"+strings.Join(members, ",")+"}")
}

func (g generator) labels() tool.Labels {
	label := func() *bool { return pick(g, nil, new(true), new(false)) }
	return tool.Labels{
		ReadOnly: label(), Destructive: label(), OpenWorld: label(), Trusted: label(), Private: label(),
		Destinations: pick(g, nil, []string{}, []string{"to"}, []string{"path"}),
	}
}

func (g generator) facts() policy.Facts {
	hints := pick(g, "", `{"destructiveHint":false}`, `{"openWorldHint":false}`)
	return policy.Facts{
		Spec:    &tool.Spec{ReadOnly: g.IntN(2) == 0, Annotations: json.RawMessage(hints), Labels: g.labels(), ForceAsk: g.IntN(8) == 0},
		Mode:    pick(g, modes...),
		Granted: g.IntN(4) == 0,
		Grants:  pick(g, nil, []policy.Rule{g.rule(policy.Allow)}),
		History: pick(g, new(policy.History), tainted("bob docs/a 50")),
	}
}

// neverLoosens fails if any trial's second verdict is looser than its first, or if too few are stricter to show anything.
func neverLoosens(t *testing.T, trial func(generator) (before, after policy.Verdict)) {
	g := newGenerator(t)
	stricter := 0
	for i := range 4000 {
		before, after := trial(g)
		change := slices.Index(decisions, after.Decision) - slices.Index(decisions, before.Decision)
		if change < 0 {
			t.Fatalf("trial %d: %+v became %+v", i, before, after)
		}
		stricter += min(change, 1)
	}
	if stricter < 100 {
		t.Errorf("only %d trials changed a verdict", stricter)
	}
}

func TestAddingADenyOrAskRuleNeverLoosensAVerdict(t *testing.T) {
	neverLoosens(t, func(g generator) (before, after policy.Verdict) {
		cfg := folders
		cfg.Func = pick(g, nil, nil, says(pick(g, decisions...)))
		for range g.IntN(4) {
			cfg.Rules = append(cfg.Rules, g.rule(pick(g, decisions...)))
		}
		c, facts := g.call(), g.facts()
		before = mustNew(t, cfg).Decide(c, facts)
		cfg.Rules = slices.Insert(cfg.Rules, g.IntN(len(cfg.Rules)+1), g.rule(pick(g, policy.Ask, policy.Deny)))
		return before, mustNew(t, cfg).Decide(c, facts)
	})
}

func TestTighteningLabelsNeverLoosensAVerdict(t *testing.T) {
	p := mustNew(t, folders)
	neverLoosens(t, func(g generator) (before, after policy.Verdict) {
		c, facts := g.call(), g.facts()
		facts.Mode = tool.Guard
		before = p.Decide(c, facts)
		facts.Spec.Labels = labels.Tighten(facts.Spec.Labels, g.labels())
		return before, p.Decide(c, facts)
	})
}

func TestTheStricterOfTwoModesIsNeverLooser(t *testing.T) {
	p := mustNew(t, folders)
	neverLoosens(t, func(g generator) (before, after policy.Verdict) {
		c, facts := g.call(), g.facts()
		facts.Granted = false
		facts.Grants = nil
		before = p.Decide(c, facts)
		facts.Mode = facts.Mode.Stricter(pick(g, append(modes, "", "typo")...))
		return before, p.Decide(c, facts)
	})
}
