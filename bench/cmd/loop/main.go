// Loop does the job with belay, on the model that its second argument names.
// Tool search and summaries are off; validation, the gate and the journal are on.
package main

import (
	"context"
	"os"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/bench/internal/belayjob"
	"github.com/belay-go/belay/bench/internal/workload"
)

func main() {
	job := workload.Load()
	a := workload.Must(agent.New(belayjob.Config(job, os.Args[2])))
	job.Each(func() string {
		return workload.Must(a.Run(context.Background(), agent.Prompt(job.Prompt))).Output
	})
}
