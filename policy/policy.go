package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-go/belay/policy/internal/match"
	"github.com/belay-go/belay/tool"
)

// A Decision says what happens to a call.
type Decision string

// The decisions, from the loosest to the strictest.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// A Call is what a policy judges.
type Call struct {
	Name      string // as published to the model
	Server    string // empty for a Go function
	Tool      string // the server's own spelling
	Arguments json.RawMessage
	Session   string
	Owner     string
}

// Facts are what is known about a call's tool and its session.
type Facts struct {
	// Spec gives the tool's labels, annotations and folder. Nil means that nothing is known.
	Spec *tool.Spec

	// Mode is the tool's mode once defaults are applied. Empty means Spec's, or else [tool.Ask].
	Mode tool.Mode

	// Granted says that a person allowed the whole tool for this session. That
	// answers any question but one whose verdict is [Verdict.Firm].
	Granted bool

	// Grants are the allow rules that a person gave for this session. A grant
	// does not cover a call that has a path, URL, address or labelled destination
	// which the grant does not name: a yes to "to" is no yes to "bcc".
	Grants []Rule

	// History is what the session has read. Nil means that this is not known,
	// so the guard takes the session to be tainted.
	History *History
}

// A Basis says what kind of thing made a decision.
type Basis string

// The bases of a verdict.
const (
	ByRule  Basis = "rule"
	ByFunc  Basis = "func"
	ByGrant Basis = "grant"
	ByMode  Basis = "mode"
	ByGuard Basis = "guard"
)

// A Verdict is a decision and its grounds.
type Verdict struct {
	Decision Decision `json:"decision"`
	By       Basis    `json:"by"`
	Rule     string   `json:"rule,omitempty"` // the rule that decided, if one did
	Source   Source   `json:"source,omitempty"`

	// Reason is for a person. It may quote the arguments, so mask it like them.
	Reason string `json:"reason"`

	// Firm marks a question that a grant for the whole tool would not answer.
	Firm bool `json:"firm,omitempty"`
}

// A Config describes a [Policy].
type Config struct {
	// Allow, Ask and Deny are rules in the spelling of the config file.
	Allow, Ask, Deny []string

	// Rules are more rules, each with its source.
	Rules []Rule

	// Dir is the working folder, where a relative pattern starts, and Home the
	// folder that "~" stands for. Both are absolute. Without them an allow rule
	// matches fewer paths, and a deny rule more.
	Dir, Home string

	// Func, if set, judges each call that no deny rule matches, and gives a
	// reason. Its decision counts as a rule of that kind would, and the empty
	// one leaves the call to the rules and modes. Any other answer, or a panic,
	// denies the call. It may be asked about one call several times, and about
	// several at once.
	Func func(Call) (decision Decision, reason string)
}

// A Policy is a set of rules. It never changes, and is safe for concurrent use.
// The nil Policy has no rules, and judges by modes alone.
type Policy struct {
	deny, ask, allow []Rule
	grants           []Rule // the allow rules whose source is a grant
	folders          match.Folders
	judge            func(Call) (Decision, string)
}

// New checks cfg, and returns its policy.
func New(cfg Config) (*Policy, error) {
	folders, err := match.NewFolders(cfg.Dir, cfg.Home)
	if err != nil {
		return nil, err
	}
	p := &Policy{folders: folders, judge: cfg.Func}
	err = errors.Join(p.parse(Deny, cfg.Deny), p.parse(Ask, cfg.Ask), p.parse(Allow, cfg.Allow))
	if err != nil {
		return nil, err
	}
	for _, r := range cfg.Rules {
		if r.tool == nil {
			return nil, errors.New("a rule must come from policy.Parse")
		}
		p.add(r)
	}
	return p, nil
}

func (p *Policy) parse(decision Decision, texts []string) error {
	for _, text := range texts {
		r, err := Parse(decision, text, FromConfig)
		if err != nil {
			return err
		}
		p.add(r)
	}
	return nil
}

func (p *Policy) add(r Rule) {
	r.Servers = slices.Clone(r.Servers)
	switch {
	case r.decision == Deny:
		p.deny = append(p.deny, r)
	case r.decision == Ask:
		p.ask = append(p.ask, r)
	case r.Source == FromGrant:
		p.grants = append(p.grants, r)
	default:
		p.allow = append(p.allow, r)
	}
}

func (p *Policy) orEmpty() *Policy {
	if p == nil {
		return &Policy{}
	}
	return p
}

// Decide judges a call. The first of these that applies decides: the mode
// [tool.Deny]; a deny rule; an ask rule, or a project's ask; an allow rule; the mode.
func (p *Policy) Decide(call Call, facts Facts) Verdict {
	p = p.orEmpty()
	s := p.newSubject(&call, facts.Spec)
	mode := cmp.Or(facts.Mode, s.spec.Approval, tool.Ask)
	if mode == tool.Deny || !mode.Valid() {
		return modeVerdict(Deny, mode)
	}
	if r := s.first(p.deny); r != nil {
		return r.verdict()
	}
	opinion := p.consult(call)
	if opinion.Decision == Deny {
		return opinion
	}
	if r := s.first(p.ask); r != nil {
		return r.verdict()
	}
	if opinion.Decision == Ask {
		return opinion
	}

	narrow, whole := s.granted(facts.Grants)
	if facts.Granted {
		whole = &Verdict{Decision: Allow, By: ByGrant, Source: FromGrant, Reason: "the tool is allowed for this session"}
	}
	if s.spec.ForceAsk {
		// Only what a person said in this session answers a project's question.
		if narrow == nil && whole != nil {
			return s.byMode(mode, whole, facts.History)
		}
		return *cmp.Or(narrow, &Verdict{Decision: Ask, By: ByMode, Source: FromProject, Reason: "the project sets the mode ask"})
	}
	if r := s.first(p.allow); r != nil {
		return r.verdict()
	}
	if opinion.Decision == Allow {
		return opinion
	}
	savedNarrow, savedWhole := s.granted(p.grants)
	if grant := cmp.Or(narrow, savedNarrow); grant != nil {
		return *grant
	}
	return s.byMode(mode, cmp.Or(whole, savedWhole), facts.History)
}

// byMode decides what no rule did. whole is a grant for the whole tool, or nil.
func (s *subject) byMode(mode tool.Mode, whole *Verdict, history *History) Verdict {
	switch {
	case mode == tool.Guard:
		return s.guard(whole, history)
	case mode == tool.Approve:
		return modeVerdict(Allow, mode)
	case mode == tool.AskWrites && s.spec.IsReadOnly():
		return Verdict{Decision: Allow, By: ByMode, Reason: "the mode is ask-writes, and the tool is read-only"}
	case whole != nil:
		return *whole
	case mode == tool.AskWrites:
		return Verdict{Decision: Ask, By: ByMode, Reason: "the mode is ask-writes, and the tool is not read-only"}
	}
	return modeVerdict(Ask, mode)
}

func modeVerdict(decision Decision, mode tool.Mode) Verdict {
	return Verdict{Decision: decision, By: ByMode, Reason: "the mode is " + string(mode)}
}

func (r *Rule) verdict() Verdict {
	return Verdict{
		Decision: r.decision,
		By:       ByRule,
		Rule:     r.text,
		Source:   r.Source,
		Reason:   "it matches the " + string(r.decision) + " rule " + r.text,
		Firm:     r.decision == Ask,
	}
}

// consult returns the verdict of the policy's function, which has no Decision if it gave none.
func (p *Policy) consult(call Call) (v Verdict) {
	if p.judge == nil {
		return Verdict{}
	}
	defer func() {
		if cause := recover(); cause != nil {
			v = Verdict{Decision: Deny, By: ByFunc, Reason: fmt.Sprintf("the policy's function panicked: %v", cause)}
		}
	}()
	call.Arguments = slices.Clone(call.Arguments) // the function cannot change what runs
	decision, reason := p.judge(call)
	switch decision {
	case "", Allow, Ask, Deny:
		return Verdict{Decision: decision, By: ByFunc, Reason: cmp.Or(reason, "the policy's function says "+string(decision)), Firm: decision == Ask}
	}
	return Verdict{Decision: Deny, By: ByFunc, Reason: fmt.Sprintf("the policy's function gave the unknown decision %q", decision)}
}

// Denies reports whether a rule denies the call's tool whatever its arguments,
// so that the tool should not be offered. It reads only the call's names.
func (p *Policy) Denies(call Call) bool {
	if p == nil || len(p.deny) == 0 {
		return false
	}
	name := match.NewTool(call.Name, call.Server, call.Tool)
	return slices.ContainsFunc(p.deny, func(r Rule) bool { return len(r.conditions) == 0 && r.covers(&name, call.Server) })
}

// Restrict returns p with more deny and ask rules. Any other rule is an error.
func (p *Policy) Restrict(rules ...Rule) (*Policy, error) {
	if len(rules) == 0 {
		return p, nil
	}
	stricter := *p.orEmpty()
	stricter.deny = slices.Clone(stricter.deny)
	stricter.ask = slices.Clone(stricter.ask)
	for _, r := range rules {
		if r.decision != Deny && r.decision != Ask {
			return nil, fmt.Errorf("%q is not a deny or an ask rule", r.text)
		}
		stricter.add(r)
	}
	return &stricter, nil
}
