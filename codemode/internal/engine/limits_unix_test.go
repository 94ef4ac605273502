//go:build unix

package engine

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestAScriptRunsUnderALowerCapOnCPUTime(t *testing.T) {
	if os.Getenv("CAPPED") == "" {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -t 60 && CAPPED=1 exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run="+t.Name())
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Errorf("%v: %s", err, out)
		}
		return
	}
	limits := fuzzLimits()
	limits.CPU = time.Hour
	if step := start(t, limits).Run(Script{Code: "return 7", Tools: []string{"a"}}); step.Output != "7" {
		t.Errorf("the script gave %+v", step)
	}
}
