package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/belay-go/belay/bench/internal/workload"
)

// A rig runs programs against the endpoint, and measures them.
type rig struct {
	cache       string // what bench/run installed and built
	scratch     string
	https, http string
	rounds      int
	goOnly      bool
	tools       []workload.Tool
}

// A trial is one way to run one program.
type trial struct {
	args   []string
	expect workload.Counts // Requests and Finished, and Tools if it is set
	prints string
	exit   int
	before func()
}

// A sample has CPU and wall time in milliseconds.
type sample struct {
	cpu, wall, peakMiB float64
	firstRequest       float64
	printed            float64 // the number that the program printed, if any
	counts             workload.Counts
}

// startEndpoint returns the function that stops it.
func (r *rig) startEndpoint() func() {
	endpoint := exec.Command(r.bin("endpoint"), filepath.Join(r.scratch, "cert.pem"))
	endpoint.Stderr = os.Stderr
	in, out := workload.Must(endpoint.StdinPipe()), workload.Must(endpoint.StdoutPipe())
	workload.Check(endpoint.Start())
	workload.Must(fmt.Fscan(out, &r.https, &r.http))
	return func() {
		workload.Check(in.Close())
		workload.Check(endpoint.Wait())
	}
}

func (r *rig) bin(name string) string { return filepath.Join(r.cache, "bin", name) }

func (r *rig) node(script string) []string {
	return []string{filepath.Join(r.cache, "node_modules/node/bin/node"), filepath.Join(r.cache, script)}
}

// file stores v as JSON, and returns its path.
func (r *rig) file(v any) string {
	f := workload.Must(os.CreateTemp(r.scratch, "*.json"))
	workload.Check(json.NewEncoder(f).Encode(v))
	workload.Check(f.Close())
	return f.Name()
}

func (r *rig) home() string { return filepath.Join(r.scratch, "home") }

func (r *rig) run(t trial) sample {
	if t.before != nil {
		t.before()
	}
	var stdout, stderr tail
	cmd := exec.Command(t.args[0], t.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.scratch, &stdout, &stderr
	certificate := filepath.Join(r.scratch, "cert.pem")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.home(), "BELAY_HOME=" + r.home(), "BELAY_CREDENTIALS=file",
		"ANTHROPIC_API_KEY=" + workload.Key, "OPENAI_API_KEY=" + workload.Key, "GEMINI_API_KEY=" + workload.Key,
		"SSL_CERT_FILE=" + certificate, "SSL_CERT_DIR=" + filepath.Join(r.scratch, "none"), "NODE_EXTRA_CA_CERTS=" + certificate,
	}
	start := time.Now()
	err := cmd.Run()
	s := sample{wall: ms(time.Since(start))}
	if cmd.ProcessState.ExitCode() != t.exit || !strings.Contains(stdout.String(), t.prints) {
		log.Fatalf("%q: %v\n%.2000s\n%.2000s", t.args, err, &stdout, &stderr)
	}
	if s.wall > 10_000 { // so that a slow peer does not look like a hang
		log.Printf("%s took %.0f s", filepath.Base(t.args[0]), s.wall/1000)
	}
	s.cpu = ms(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
	s.peakMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	// A program that measures another prints that one's peak as a second number.
	_, _ = fmt.Sscan(stdout.String(), &s.printed, &s.peakMiB)

	resp, err := http.Get(r.http + "/counts")
	workload.Check(err)
	defer resp.Body.Close()
	workload.Check(json.NewDecoder(resp.Body).Decode(&s.counts))
	if got, want := s.counts, t.expect; got.Requests != want.Requests || got.Finished != want.Finished || want.Tools > got.Tools {
		log.Fatalf("%q: the endpoint saw %+v, want %+v", t.args, got, want)
	}
	s.firstRequest = ms(s.counts.First.Sub(start))
	return s
}

// compare runs the trials in turn, round after round, and returns each one's medians.
func (r *rig) compare(rounds int, trials ...trial) []sample {
	samples := make([][]sample, len(trials))
	for range rounds {
		for i, t := range trials {
			samples[i] = append(samples[i], r.run(t))
		}
	}
	medians := make([]sample, len(trials))
	for i, all := range samples {
		median := func(field func(sample) float64) float64 {
			slices.SortFunc(all, func(a, b sample) int { return cmp.Compare(field(a), field(b)) })
			return field(all[len(all)/2])
		}
		medians[i] = sample{
			cpu:          median(func(s sample) float64 { return s.cpu }),
			wall:         median(func(s sample) float64 { return s.wall }),
			peakMiB:      median(func(s sample) float64 { return s.peakMiB }),
			firstRequest: median(func(s sample) float64 { return s.firstRequest }),
			printed:      median(func(s sample) float64 { return s.printed }),
			counts:       all[0].counts,
		}
	}
	return medians
}

// A tail keeps the end of what a program prints. A child's peak memory starts
// at its parent's, so the rig must stay small.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 1 << 20
	t.data = append(t.data, p...)
	if len(t.data) > 2*kept {
		t.data = append(t.data[:0], t.data[len(t.data)-kept:]...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.data) }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
