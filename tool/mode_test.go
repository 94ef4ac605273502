package tool_test

import (
	"testing"

	"github.com/belay-go/belay/tool"
)

func TestStricter(t *testing.T) {
	for _, tt := range []struct{ a, b, want tool.Mode }{
		{"", "", ""},
		{"", tool.Approve, tool.Approve},
		{tool.Approve, tool.Guard, tool.Guard},
		{tool.Guard, tool.AskWrites, tool.Ask},
		{tool.Ask, tool.Deny, tool.Deny},
		{"aprove", tool.Approve, tool.Deny},
		{"aprove", "", tool.Deny},
	} {
		if ab, ba := tt.a.Stricter(tt.b), tt.b.Stricter(tt.a); ab != tt.want || ba != tt.want {
			t.Errorf("%q and %q gave %q, and %q the other way round; want %q", tt.a, tt.b, ab, ba, tt.want)
		}
	}
}
