package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/belay-go/belay/bench/internal/workload"
)

const resultSize = 2048

// job returns the trial in which a program gets a job as its next argument.
func (r *rig) job(job *workload.Job, program []string, more ...string) trial {
	return trial{
		args:   slices.Concat(program, []string{r.file(job)}, more),
		expect: workload.Counts{Requests: job.Runs * job.Turns, Finished: job.Runs},
	}
}

func (r *rig) loop(t *table) {
	type contender struct {
		name    string
		program []string
		args    []string
	}
	belay := []string{r.bin("loop")}
	contenders := []contender{
		{"belay, OpenAI Responses", belay, []string{"gpt-6-luna"}},
		{"belay, Gemini", belay, []string{"gemini-4-carbon"}},
		{"belay, Chat Completions", belay, []string{"compatible:m"}},
		{"belay", belay, []string{workload.Model}},
		{"belay, with no rules or guard", belay, []string{workload.Model, "unguarded"}},
		{"floor, held to HTTP/1.1", []string{"/usr/bin/env", "GODEBUG=http2client=0", r.bin("floor")}, nil},
		{"floor", []string{r.bin("floor")}, nil},
		{"hand loop on anthropic-sdk-go", []string{r.bin("sdk")}, nil},
		{"fantasy", []string{r.bin("fantasy")}, nil},
		{"Vercel AI SDK", r.node("vercel.ts"), nil},
		{"Pydantic AI", []string{filepath.Join(r.cache, "venv/bin/python"), filepath.Join(r.cache, "pydantic_loop.py")}, nil},
	}
	const ours, floor, firstPeer = 3, 6, 7
	if r.goOnly {
		contenders = contenders[:firstPeer+2]
	}

	cpu, peak := make([][]float64, 3), make([][]float64, 3)
	for i, w := range []struct{ runs, turns, rounds int }{
		{1, 50, 5 * r.rounds}, // so short that one run varies by more than the margin
		{1, 500, r.rounds},
		{200, 10, r.rounds},
	} {
		job := workload.New(r.https, w.runs, w.turns, resultSize, r.tools)
		trials := make([]trial, len(contenders))
		for j, c := range contenders {
			if trials[j] = r.job(job, c.program, c.args...); j >= ours {
				trials[j].expect.Tools = len(r.tools)
			}
		}
		for _, s := range r.compare(w.rounds, trials...) {
			cpu[i], peak[i] = append(cpu[i], s.cpu/float64(job.Runs*job.Turns)), append(peak[i], s.peakMiB)
		}
	}
	for j, c := range contenders {
		t.figure(c.name, "A %s, B %s, C %s ms a turn; %.0f MiB on B", short(cpu[0][j]), short(cpu[1][j]), short(cpu[2][j]), peak[1][j])
	}
	mostToFloor := []float64{1.4, 1.25, 1.25}
	for i, name := range []string{"A", "B", "C"} {
		t.target("CPU on "+name+", to the floor", cpu[i][ours], cpu[i][floor], "ms", mostToFloor[i])
		t.target("CPU on "+name+", to the best peer", cpu[i][ours], slices.Min(cpu[i][firstPeer:]), "ms", 0.5)
		t.target("CPU on "+name+", slowest other format to Anthropic's", slices.Max(cpu[i][:ours]), cpu[i][ours], "ms", 1.3)
	}
	t.target("Peak memory on B, to the best peer", peak[1][ours], slices.Min(peak[1][firstPeer:]), "MiB", 0.5)
}

type object = map[string]any

func (r *rig) belayRun(turns int, servers object) trial {
	return trial{
		args: []string{
			r.bin("belay"), "run", workload.Prompt(turns), "--config", r.file(object{"mcpServers": servers}), "--model", workload.Model,
			"--base-url", r.http, "--max-turns", strconv.Itoa(turns), "--context-window", "10000000",
		},
		expect: workload.Counts{Requests: turns, Finished: 1},
		prints: workload.Answer,
	}
}

func (r *rig) cli(t *table) {
	emptyHome := func() { workload.Check(os.RemoveAll(r.home())) }

	remote := object{"filesystem": object{"url": r.http + "/mcp", "approval": "approve"}}
	s := r.compare(r.rounds, r.belayRun(500, remote), r.belayRun(50, remote))
	t.target("CLI with SQLite, CPU a turn at 500 turns to 50", s[0].cpu/500, s[1].cpu/50, "ms", 1.5)

	s = r.compare(40*r.rounds, trial{args: []string{r.bin("belay"), "--version"}, prints: "belay"}, trial{args: []string{r.bin("empty")}})
	t.target("`belay --version`, to an empty Go program", s[0].wall, s[1].wall, "ms", 5)

	server := append(r.node("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), r.scratch)
	config := r.file(object{"imports": []string{}, "mcpServers": object{"fs": object{"command": server[0], "args": server[1:]}}})
	s = r.compare(10*r.rounds, // Node's own start varies by more than the margin
		trial{args: []string{r.bin("belay"), "call", "fs__list_allowed_directories", "--config", config}, prints: r.scratch},
		trial{args: append([]string{r.bin("handshake")}, server...), prints: r.scratch},
		trial{args: append(r.node("node_modules/.bin/mcporter"), "--config", config, "call", "fs.list_allowed_directories"), prints: r.scratch})
	t.target("`belay call`, to a bare handshake and call", s[0].wall, s[1].wall, "ms", 1.15)
	t.figure("`mcporter call`", "%s ms", short(s[2].wall))

	slow := object{}
	for i := range 8 {
		slow[fmt.Sprint("s", i)] = object{"command": r.bin("probe"), "args": []string{"serve", "100", "1s"}}
	}
	warm := r.belayRun(1, slow)
	cold := warm
	cold.before, warm.expect.Tools, cold.expect.Tools = emptyHome, 8, 8
	s = r.compare(r.rounds, cold, warm)
	t.target("First request with 8 slow servers, cold, to one start", s[0].firstRequest, 1000, "ms", 1.3)
	t.target("The same, warm", s[1].firstRequest, 1000, "ms", 0.1)
}

func (r *rig) probe(args ...any) trial {
	t := trial{args: []string{r.bin("probe")}}
	for _, arg := range args {
		t.args = append(t.args, fmt.Sprint(arg))
	}
	return t
}

func (r *rig) hub(t *table) {
	const calls = 2000
	s := r.compare(3*r.rounds, r.probe("hub", 1, 100, calls), r.probe("sdk", 100, calls))
	t.target("A stdio call through the hub, to the SDK's `CallTool`", s[0].printed/calls/1000, s[1].printed/calls/1000, "µs", 1.3)
}

func (r *rig) scale(t *table) {
	loop := func(runs int, tools []workload.Tool) trial {
		return r.job(workload.New(r.https, runs, 10, resultSize, tools), []string{r.bin("loop")}, workload.Model)
	}
	for _, c := range []struct {
		what string
		at   func(times int) trial
	}{
		{"1,000 tools to 100", func(n int) trial { return loop(1, workload.Generate(100*n)) }},
		{"80 servers to 8", func(n int) trial { return r.probe("hub", 8*n, 100, 10) }},
		{"Resuming 5,000 turns to 500", func(n int) trial {
			job := workload.New(r.https, 1, 500*n, resultSize, r.tools)
			resume := r.job(job, []string{r.bin("probe"), "resume"}, filepath.Join(r.scratch, fmt.Sprint(n, ".db")))
			r.run(trial{args: resume.args})
			resume.expect.Requests = 1
			return resume
		}},
	} {
		s := r.compare(r.rounds, c.at(10), c.at(1))
		if s[0].printed > 0 { // the program's own CPU time, without its children's
			s[0].cpu, s[1].cpu = s[0].printed/1e6, s[1].printed/1e6
		}
		t.target(c.what+", CPU", s[0].cpu, s[1].cpu, "ms", 10)
		t.target(c.what+", peak memory", s[0].peakMiB, s[1].peakMiB, "MiB", 10)
	}

	// net/http's own CPU grows about as fast as the runs do, so the floor's growth is the measure.
	floor := func(runs int) trial {
		return r.job(workload.New(r.https, runs, 10, resultSize, r.tools), []string{r.bin("floor")})
	}
	s := r.compare(r.rounds, loop(2000, r.tools), loop(200, r.tools), floor(2000), floor(200))
	t.target("2,000 runs at once to 200, growth in CPU to the floor's", s[0].cpu/s[1].cpu, s[2].cpu/s[3].cpu, "times", 1.1)
	t.target("2,000 runs at once to 200, peak memory", s[0].peakMiB, s[1].peakMiB, "MiB", 10)
}

func (r *rig) tokens(t *table) {
	job := workload.New(r.https+"/task", 1, 10, resultSize, r.tools)
	for _, setting := range []string{"off", "on"} {
		counts := r.run(r.job(job, []string{r.bin("probe"), "task"}, setting)).counts
		t.figure("Ten-turn task, search and caps "+setting, "%d kB sent, %d%% of it a repeat", counts.Bytes/1000, 100*counts.Repeated/counts.Bytes)
	}
}
