package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/belay-go/belay/bench/internal/workload"
)

const mib = 1 << 20

// A largeJob is a run of the CLI with something large in it.
type largeJob struct {
	model                string // empty for workload.Model
	shape                string // of each result; see the probe's flood
	size                 int
	calls, reads, answer int
}

func (r *rig) largeRun(job largeJob, approval string) trial {
	server := object{"command": r.bin("probe"), "args": []string{"flood", job.shape, strconv.Itoa(job.size)}, "approval": approval}
	return trial{
		args: []string{
			r.bin("belay"), "run", fmt.Sprintf(workload.LargePrompt, job.calls, job.reads, job.answer), "--model", cmp.Or(job.model, workload.Model),
			"--config", r.file(object{"mcpServers": object{"filesystem": server}}), "--base-url", r.http + "/large",
		},
		before: func() { workload.Check(os.RemoveAll(r.home())) },
		expect: workload.Counts{Requests: min(job.calls, 1) + job.reads + 1, Finished: 1},
		prints: workload.Answer,
	}
}

func (r *rig) large(t *table) {
	result := func(shape string, size, reads int) trial {
		return r.largeRun(largeJob{shape: shape, size: size, calls: 1, reads: reads}, "approve")
	}
	s := r.compare(r.rounds, result("text", 50*mib, 8), result("text", 50*mib, 0), result("twice", 50*mib, 0), result("rows", 50*mib, 0),
		result("image", 50*mib, 0))
	for i, what := range []string{
		"A result of 50 MiB of text", "50 MiB, half text and half its structured repeat",
		"50 MiB of short text blocks", "50 MiB of one image",
	} {
		t.target(what+": peak memory to its size", s[i+1].peakMiB, 50, "MiB", 3)
	}
	t.target("Eight reads of 1,000 characters from that text, peak memory to none", s[0].peakMiB, s[1].peakMiB, "MiB", 1.2)
	t.target("The same, CPU", s[0].cpu, s[1].cpu, "ms", 1.2)

	s = r.compare(r.rounds, result("text", 10*mib, 0), result("empty", 10*mib, 0), result("images", 100_000*len(workload.TinyImage+","), 0))
	for i, what := range []string{"10 MiB of empty blocks", "100,000 tiny images"} {
		t.target(what+", peak memory to 10 MiB of text", s[i+1].peakMiB, s[0].peakMiB, "MiB", 1.5)
		t.figure(what+", CPU to 10 MiB of text", "%s against %s ms", short(s[i+1].cpu), short(s[0].cpu))
	}
}

// reply measures a model's reply of 50 MiB in each wire format.
func (r *rig) reply(t *table) {
	for _, format := range []struct {
		name, model string
		repeats     int // how often its stream holds the text
	}{
		{"Anthropic", workload.Model, 1},
		{"Chat Completions", "compatible:m", 1},
		{"Gemini", "gemini-4-carbon", 1},
		{"OpenAI Responses", "gpt-6-luna", 3},
	} {
		job := largeJob{model: format.model, shape: "text", answer: 50 * mib / format.repeats}
		s := r.compare(r.rounds, r.largeRun(job, "approve"))
		t.target("A reply of 50 MiB, "+format.name+": peak memory to its size", s[0].peakMiB, 50, "MiB", 3)
		t.figure("The same, CPU", "%s ms", short(s[0].cpu))
	}
}

// approvals measures a run that pauses at many calls, and the resume that approves them all.
func (r *rig) approvals(t *table) {
	const paused = 3 // the exit code
	var trials []trial
	for _, calls := range []int{10_000, 1000} {
		pause := r.largeRun(largeJob{shape: "text", size: 100, calls: calls}, "ask")
		pause.args = append(pause.args, "--session", "many", "--context-window", "10000000")
		pause.expect = workload.Counts{Requests: 1}
		pause.prints = ""
		pause.exit = paused
		resume := trial{
			args:   []string{r.bin("belay"), "resume", "many", "--approve", "all"},
			expect: workload.Counts{Requests: 1, Finished: 1},
			prints: workload.Answer,
		}
		trials = append(trials, pause, resume)
	}
	s := r.compare(r.rounds, trials...)
	t.target("Pausing at 10,000 approvals to 1,000, CPU", s[0].cpu, s[2].cpu, "ms", 11)
	t.target("Approving and running them, CPU", s[1].cpu, s[3].cpu, "ms", 11)
}
