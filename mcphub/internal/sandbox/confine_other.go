//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

func kernelABI() (int, error) {
	return 0, fmt.Errorf("the sandbox needs Linux on amd64 or arm64, and this is %s on %s", runtime.GOOS, runtime.GOARCH)
}

func confine(*exec.Cmd, []Grant, bool, int) error { return Check() }

func findExecutable(string, []string) (string, error) { return "", Check() }
