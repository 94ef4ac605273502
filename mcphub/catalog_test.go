package mcphub_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

func delayed(d time.Duration, tools ...string) *fake {
	return &fake{tools: defs(tools...), on: func(r *request) bool {
		if r.Method == "initialize" {
			time.Sleep(d)
		}
		return false
	}}
}

func down(name string) mcphub.Server {
	return mcphub.Server{Name: name, Unusable: errors.New("down")}
}

func TestLongNamesAreShortened(t *testing.T) {
	t.Parallel()
	server, stem := strings.Repeat("s", 40), strings.Repeat("T", 49)
	var first string
	for range 2 {
		hub := open(t, delayed(0, stem+"a", stem+"b").inMemory(server))
		l := list(t, hub)
		equal(t, len(l.Tools), 2)
		first = or(first, names(l))
		equal(t, names(l), first)
		for _, spec := range l.Tools {
			equal(t, toolname.Legal(spec.Name), true)
			res, err := hub.Call(within(t), &tool.Call{Name: spec.Name})
			check(t, err)
			equal(t, res.Text(), spec.Tool+" {}")
			contains(t, spec.Tool, stem)
		}
	}
}

func TestCollidingServersGetDistinctNames(t *testing.T) {
	t.Parallel()
	for _, delays := range [][2]time.Duration{{50 * time.Millisecond, 0}, {0, 50 * time.Millisecond}} {
		a, b := delayed(delays[0], "page/get"), delayed(delays[1], "page/get")
		second := b.inMemory("doc_store")
		second.Approval = tool.Approve
		hub := open(t, a.inMemory("doc.store"), second)
		l := list(t, hub)
		equal(t, names(l), "doc_store__page_get doc_store__page_get_2")
		equal(t, fmt.Sprint(l.Tools[0].Approval, " ", l.Tools[1].Approval), "ask approve")
		_, err := hub.Call(within(t), &tool.Call{Name: "doc_store__page_get_2"})
		check(t, err)
		equal(t, fmt.Sprint(len(a.got("tools/call")), len(b.got("tools/call"))), "0 1")
	}

	for _, first := range []mcphub.Server{down("a"), {Name: "a", Disabled: true}} {
		equal(t, names(list(t, open(t, first, delayed(0, "x").inMemory("A")))), "a__x_2")
	}
	// The first server's own collisions keep clear of the second's suffix.
	equal(t, names(list(t, open(t, delayed(0, "X", "x").inMemory("a"), down("A")))), "a__x a__x_3")
	equal(t, names(list(t, open(t, delayed(0, "x").inMemory("9 é")))), "_9____x")
}

func TestTheListHasTheSameBytesInAnyOrder(t *testing.T) {
	t.Parallel()
	var want string
	for run := range 20 {
		var servers []mcphub.Server
		for _, name := range []string{"b", "a", "c"} {
			f := delayed(rand.N(5*time.Millisecond), "v", "W", "w", "y", "z")
			f.tools = append(f.tools, `{"name":"z","description":"a twin"}`)
			rand.Shuffle(len(f.tools), func(i, j int) { f.tools[i], f.tools[j] = f.tools[j], f.tools[i] })
			f.instructions = "about " + name
			servers = append(servers, f.inMemory(name))
		}
		hub := open(t, servers...)
		l := list(t, hub)
		if run == 7 {
			check(t, hub.Close())
			l = list(t, hub)
		}
		got, err := json.Marshal(l)
		check(t, err)
		want = or(want, string(got))
		equal(t, string(got), want)
		equal(t, len(l.Tools), 15)

		_, err = hub.Refresh(within(t))
		check(t, err)
		equal(t, list(t, hub) == l, true)
	}
}

func TestListIsKeptUntilClose(t *testing.T) {
	f := new(fake)
	hub := open(t, f.inMemory("s"), down("other"))
	equal(t, hub.Statuses()[0].State, mcphub.Idle)
	list(t, hub)
	call(t, hub, "echo", "")
	l := list(t, hub)
	equal(t, join(l.Warnings), "MCP server 'other': down")
	ctx := within(t)
	equal(t, testing.AllocsPerRun(100, func() { _, _ = hub.List(ctx) }), 0)
	equal(t, len(f.got("tools/list")), 1)
	check(t, hub.Close())
	equal(t, names(list(t, hub)), "s__echo")
	equal(t, len(f.got("initialize")), 2)
}

func TestModesAndFilters(t *testing.T) {
	t.Parallel()
	f := &fake{capabilities: `{"tools":{},"resources":{}}`, instructions: "hi",
		tools: append(defs("a", "b"), `{"name":"r","annotations":{"readOnlyHint":true}}`, `{"name":"w","annotations":{"readOnlyHint":"true"}}`)}
	for _, tc := range []struct {
		set            func(*mcphub.Server)
		want, warnings string
	}{
		{set: func(*mcphub.Server) {}, want: "a:ask b:ask r:ask! read_resource:ask! w:ask hi"},
		{set: func(s *mcphub.Server) { s.AllowedTools, s.NoInstructions = []string{}, true }},
		{set: func(s *mcphub.Server) { s.AllowedTools = []string{"a", "A"} }, want: "a:ask hi", warnings: `no tool "A", which is allowed`},
		{set: func(s *mcphub.Server) {
			s.AllowedTools, s.BlockedTools = []string{"a", "read_resource"}, []string{"a", "z"}
		},
			want: "read_resource:ask! hi", warnings: `no tool "z", which is blocked`},
		{set: func(s *mcphub.Server) {
			s.Approval, s.ToolApproval = tool.Approve, map[string]tool.Mode{"a": tool.Deny, "b": tool.Ask, "r": ""}
		}, want: "b:ask r:approve! read_resource:approve! w:approve hi"},
		{set: func(s *mcphub.Server) {
			s.Approval, s.ToolApproval = tool.Deny, map[string]tool.Mode{"a": tool.Approve}
		}},
	} {
		s := f.inMemory("s")
		tc.set(&s)
		l := list(t, open(t, s))
		var got string
		for _, spec := range l.Tools {
			got += spec.Tool + ":" + string(spec.Approval) + map[bool]string{true: "!"}[spec.ReadOnly] + " "
		}
		equal(t, got+l.Instructions["s"], tc.want)
		contains(t, join(l.Warnings), tc.warnings)
		equal(t, len(l.Warnings) > 0, tc.warnings != "")
	}
}

func TestReaderGivesWayToTheServersOwnTool(t *testing.T) {
	t.Parallel()
	f := &fake{capabilities: `{"tools":{},"resources":{}}`, tools: []string{`{"name":"read_resource","reader":true}`}}
	hub := open(t, f.inMemory("s"))
	equal(t, names(list(t, hub)), "s__read_resource s__read_resource_")
	equal(t, call(t, hub, "read_resource", "").Text(), "read_resource {}")
	equal(t, hub.Statuses()[0].Tools, 1)
}

func TestMalformedToolsAreLeftOut(t *testing.T) {
	t.Parallel()
	f := &fake{revision: stateless, tools: append(defs("good"), `{"name":"typed","description":4}`, `{}`, `{"name":"odd","annotations":{"readOnlyHint":3}}`,
		`{"name":"header","inputSchema":{"properties":{"a":{"type":"object","x-mcp-header":"A"}}}}`)}
	l := list(t, open(t, f.inMemory("s")))
	equal(t, names(l), "s__good s__odd")
	contains(t, join(l.Warnings), `"typed" is left out`, `"header" is left out`)
}

func TestToolLimitAndPaging(t *testing.T) {
	t.Parallel()
	paged := func(next func(page int) string) mcphub.Server {
		var page atomic.Int64
		return (&fake{on: func(r *request) bool {
			if r.Method != "tools/list" {
				return false
			}
			n := int(page.Add(1))
			return r.reply(`{"tools":[` + join(defs(fmt.Sprint("t", n))) + `],"nextCursor":` + quote(next(n)) + `}`)
		}}).inMemory("s")
	}
	upTo := func(last int) func(int) string {
		return func(page int) string { return map[bool]string{true: fmt.Sprint(page)}[page < last] }
	}
	cfg := mcphub.Config{Limits: mcphub.Limits{Tools: 3}}
	equal(t, names(list(t, openWith(t, cfg, paged(upTo(3))))), "s__t1 s__t2 s__t3")
	contains(t, join(list(t, openWith(t, cfg, paged(upTo(4)))).Warnings), "limit of 3 tools")
	contains(t, join(list(t, open(t, paged(func(int) string { return "same" }))).Warnings), "circle")
	cfg = mcphub.Config{Limits: mcphub.Limits{MessageBytes: 1000}}
	contains(t, join(list(t, openWith(t, cfg, paged(upTo(99)))).Warnings), "limit of 1000 bytes")
}

func TestRepliesOfCountlessItemsAreRefused(t *testing.T) {
	t.Parallel()
	items := func(count int) string { return `[` + strings.Repeat(`{},`, count-1) + `{}]` }
	var page atomic.Int64
	hub := open(t, (&fake{capabilities: `{"resources":{},"prompts":{}}`, on: func(r *request) bool {
		next := fmt.Sprintf(`"nextCursor":"%d"`, page.Add(1))
		switch r.Method {
		case "resources/list":
			return r.reply(`{"resources":` + items(60_000) + `,` + next + `}`)
		case "prompts/list":
			return r.reply(`{"prompts":[],` + next + `}`)
		case "prompts/get":
			return r.reply(`{"messages":` + items(100_001) + `}`)
		}
		return false
	}}).inMemory("s"))
	_, err := hub.Resources(t.Context(), "s")
	fails(t, err, nil, "limit of 100000 resources")
	_, err = hub.Prompts(t.Context(), "s")
	fails(t, err, nil, "limit of 1000 empty pages")
	_, err = hub.GetPrompt(t.Context(), "s", "p", nil)
	fails(t, err, nil, "limit of 100000 items")
}

func TestEmptyCursor(t *testing.T) {
	t.Parallel()
	const first = `{"tools":[{"name":"a","inputSchema":{"properties":{"x":{"type":"string","x-mcp-header":"X"}}}}],"nextCursor":""}`
	for _, tc := range []struct {
		revision string
		next     func(*request) bool
		want     string
	}{
		{stateless, func(r *request) bool { return r.reply(`{"tools":[{"name":"b"}]}`) }, "s__a s__b"},
		{stateless, func(r *request) bool { return r.reply(first) }, "s__a"},
		{stateless, func(r *request) bool { return r.fail(-32602, "bad cursor") }, "s__a"},
		{stateful, func(r *request) bool { return r.reply(`{"tools":[{"name":"b"}]}`) }, "s__a"},
	} {
		f := &fake{revision: tc.revision, on: func(r *request) bool {
			return r.Method == "tools/list" && (r.Params.Cursor == nil && r.reply(first) || tc.next(r))
		}}
		hub := open(t, f.inMemory("s"))
		l := list(t, hub)
		equal(t, names(l)+join(l.Warnings), tc.want)
		call(t, hub, "a", `{"x":"1"}`)
		equal(t, f.got("tools/call")[0].header.Get("Mcp-Param-X") == "1", tc.revision == stateless)
	}
}

func TestAFailureAtAnEmptyCursorDoesNotEndTheList(t *testing.T) {
	t.Parallel()
	f := &fake{revision: stateless, on: func(r *request) bool {
		if r.Method != "tools/list" {
			return false
		}
		if r.Params.Cursor == nil {
			return r.reply(`{"tools":[{"name":"a"}],"nextCursor":""}`)
		}
		return r.fail(-32603, "the database is down")
	}}
	l := list(t, open(t, f.inMemory("s")))
	equal(t, names(l), "")
	contains(t, join(l.Warnings), "the database is down")
}

func TestCallByNameCostsTheSameAmongManyTools(t *testing.T) {
	cost := func(tools int) float64 {
		f := &fake{tools: defs("echo")}
		for i := range tools {
			f.tools = append(f.tools, defs(fmt.Sprint("t", i))...)
		}
		hub := open(t, f.inMemory("s"))
		return testing.AllocsPerRun(10, func() {
			_, err := hub.Call(t.Context(), &tool.Call{Name: "s__echo"})
			check(t, err)
		})
	}
	if few, many := cost(0), cost(1000); many > 2*few {
		t.Errorf("%v allocations with one tool, and %v with a thousand", few, many)
	}
}

func TestToolListedTwice(t *testing.T) {
	t.Parallel()
	l := list(t, open(t, (&fake{tools: append(defs("same", "same", "twin"), `{"name":"twin","description":"another"}`)}).inMemory("s")))
	equal(t, names(l), "s__same s__twin")
	equal(t, join(l.Warnings), `MCP server 's': tool "twin" has several definitions; only one is offered`)
}

func TestResolveStartsOnlyItsServer(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"a__x":   "a x, started 1 0 0",
		"A__X":   "a x, started 1 0 0",
		"a__x_2": "A x, started 0 1 0",
		"a__y_2": "a y_2, started 1 1 0",
		"b__x":   "b x, started 0 0 1",
	} {
		a, a2, b := delayed(0, "x", "x_2", "y_2"), delayed(0, "x"), delayed(0, "x")
		spec, err := open(t, a.inMemory("a"), a2.inMemory("A"), b.inMemory("b")).Resolve(within(t), typed)
		check(t, err)
		equal(t, fmt.Sprint(spec.Server, " ", spec.Tool, ", started ", len(a.got("initialize")), len(a2.got("initialize")), len(b.got("initialize"))), want)
	}

	s := delayed(0, "search", "wipe").inMemory("s")
	s.BlockedTools = []string{"wipe"}
	hub := open(t, s, down("d"), mcphub.Server{Name: "off", Disabled: true})
	for typed, want := range map[string]struct {
		target error
		text   string
	}{
		"s__serch": {mcphub.ErrUnknownTool, "did you mean s__search?"},
		"nonsense": {mcphub.ErrUnknownTool, "the servers are s, d"},
		"s__wipe":  {mcphub.ErrDenied, `"wipe"`},
		"d__x":     {nil, "MCP server 'd': down"},
		"off__x":   {mcphub.ErrUnknownServer, "disabled"},
	} {
		_, err := hub.Resolve(within(t), typed)
		fails(t, err, want.target, want.text)
	}
}

func property(t *testing.T, fn func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		check(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, fn)
}

// awkwardName draws names that collide, overflow and imitate suffixes.
func awkwardName() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{"a", "A", "_", "__", ".", "_2", "_3", "7", "é", strings.Repeat("n", 40)})
	return rapid.Map(rapid.SliceOfN(piece, 1, 3), func(pieces []string) string { return strings.Join(pieces, "") })
}

func TestNamesAreLegalDistinctAndIndependentOfTiming(t *testing.T) {
	property(t, func(rt *rapid.T) {
		serverNames := rapid.SliceOfNDistinct(awkwardName(), 1, 4, rapid.ID).Draw(rt, "servers")
		var servers []mcphub.Server
		var total int
		for _, name := range serverNames {
			tools := rapid.SliceOfNDistinct(awkwardName(), 0, 5, rapid.ID).Draw(rt, "tools")
			servers, total = append(servers, delayed(0, tools...).inMemory(name)), total+len(tools)
		}
		atOnce, inTurn := open(t, servers...), open(t, servers...)
		defer atOnce.Close()
		defer inTurn.Close()
		for _, name := range rapid.Permutation(serverNames).Draw(rt, "order") {
			_, _ = inTurn.Refresh(t.Context(), name)
		}
		l := list(t, atOnce)
		if other := list(t, inTurn); asJSON(t, l) != asJSON(t, other) || len(slices.Compact(strings.Fields(names(l)))) != total {
			rt.Fatalf("%d tools were named\n%v and\n%v", total, l, other)
		}
		for _, spec := range l.Tools {
			_ = inTurn.Close()
			alone, err := inTurn.Resolve(t.Context(), spec.Name)
			if !toolname.Legal(spec.Name) || err != nil || alone.Server != spec.Server || alone.Tool != spec.Tool {
				rt.Fatalf("%v resolves to %v, %v", spec, alone, err)
			}
		}
	})
}

func TestDeniedOrFilteredToolNeverRuns(t *testing.T) {
	all := []string{"a", "A", "b", "c"}
	some := rapid.SliceOfN(rapid.SampledFrom(all), 0, 3)
	mode := rapid.SampledFrom([]tool.Mode{"", tool.Approve, tool.AskWrites, tool.Ask, tool.Deny})
	property(t, func(rt *rapid.T) {
		f := delayed(0, all...)
		s := f.inMemory("s")
		s.Approval, s.BlockedTools = mode.Draw(rt, "mode"), some.Draw(rt, "blocked")
		s.ToolApproval = rapid.MapOf(rapid.SampledFrom(all), mode).Draw(rt, "modes")
		restricted := rapid.Bool().Draw(rt, "restricted")
		if restricted {
			s.AllowedTools = append([]string{}, some.Draw(rt, "allowed")...)
		}
		hub := open(t, s)
		defer hub.Close()
		for _, name := range all {
			_, _ = hub.Call(t.Context(), &tool.Call{Server: "s", Tool: name, Name: "s__b"})
			_, _ = hub.Call(t.Context(), &tool.Call{Name: "s__" + name})
			_, _ = hub.Call(t.Context(), &tool.Call{Name: "s__" + name + "_2"})
		}
		for _, name := range all {
			want := s.Approval != tool.Deny && (!restricted || slices.Contains(s.AllowedTools, name))
			for _, spelling := range []string{strings.ToLower(name), strings.ToUpper(name)} {
				want = want && s.ToolApproval[spelling] != tool.Deny && !slices.Contains(s.BlockedTools, spelling)
			}
			ran := slices.ContainsFunc(f.got("tools/call"), func(r *request) bool { return r.calls(name) })
			listed := slices.ContainsFunc(list(t, hub).Tools, func(spec tool.Spec) bool { return spec.Tool == name })
			if ran != want || listed != want {
				rt.Fatalf("%s: ran %t, listed %t, want %t", name, ran, listed, want)
			}
		}
	})
}

func TestCountlessQuestionsAreRefused(t *testing.T) {
	t.Parallel()
	requests := `{` + strings.Repeat(`"q":{},`, 100_000) + `"q":{}}`
	for name, reply := range map[string]string{
		"error":  `"error":{"code":-32042,"message":"pay","data":{"elicitations":[` + strings.Repeat(`{},`, 100_000) + `{}]}}`,
		"result": `"result":{"resultType":"input_required","inputRequests":` + requests + `}`,
		"task":   `"result":{"resultType":"task","taskId":"t","pollIntervalMs":1}`,
	} {
		t.Run(name, func(t *testing.T) {
			hub := open(t, (&fake{on: func(r *request) bool {
				if r.Method == "tasks/get" {
					return r.reply(`{"status":"input_required","inputRequests":` + requests + `}`)
				}
				if !r.calls("echo") {
					return false
				}
				r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, r.ID, reply))
				return true
			}}).inMemory("s"))
			fails(t, callErr(t, hub, "echo", ""), tool.ErrUnknownOutcome, "limit of 100000 items")
		})
	}
}
