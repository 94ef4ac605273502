package main

import (
	"math"
	"strings"
	"testing"
)

func TestVerdict(t *testing.T) {
	var table table
	table.target("at the limit", 3, 2, "ms", 1.5)
	table.target("past it", 3.1, 2, "ms", 1.5)
	table.target("not measured", math.NaN(), 2, "ms", 1.5)
	table.figure("no target", "%d bytes", 7)
	if got := table.String(); table.missed != 2 || !strings.HasSuffix(got, "\n1 of 3 targets met\n") {
		t.Errorf("%d missed in:\n%s", table.missed, got)
	}
}
