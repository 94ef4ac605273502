// Measure runs the benchmark on Linux. Start it through bench/run.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/belay-go/belay/bench/internal/workload"
)

func main() {
	log.SetFlags(0)
	var r rig
	flag.StringVar(&r.cache, "cache", "", "the `folder` with the programs")
	flag.IntVar(&r.rounds, "rounds", 5, "how many runs each median is taken from")
	flag.BoolVar(&r.goOnly, "go-only", false, "leave out the slow peers in TypeScript and Python")
	toolsets := flag.String("toolsets", "", "a `folder` of MCP tool lists")
	only := flag.String("only", "loop,cli,hub,gateway,scale,large,reply,approvals,tokens", "the `sections` to run")
	flag.Parse()

	var generated bool
	if r.tools, generated = workload.Tools(*toolsets); generated {
		log.Print("no tool lists were found, so the tools are generated")
	}
	r.scratch = workload.Must(os.MkdirTemp("", "belay-bench"))
	stop := r.startEndpoint()

	sections := map[string]func(*table){
		"loop": r.loop, "cli": r.cli, "hub": r.hub, "gateway": r.gateway,
		"scale": r.scale, "large": r.large, "reply": r.reply, "approvals": r.approvals, "tokens": r.tokens,
	}
	var t table
	for name := range strings.SplitSeq(*only, ",") {
		if sections[name] == nil {
			log.Fatalf("unknown section %q; use %v", name, slices.Sorted(maps.Keys(sections)))
		}
		log.Print("measuring: ", name)
		sections[name](&t)
	}
	stop()
	workload.Check(os.RemoveAll(r.scratch))

	fmt.Print(t.String())
	if t.missed > 0 {
		os.Exit(1)
	}
}
