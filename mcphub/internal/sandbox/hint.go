package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/belay-go/belay/tool"
)

// Hint is added to the failures of a sandboxed server.
func Hint(server string, noNetwork bool) string {
	how := "it runs in a sandbox"
	if noNetwork {
		how += " with no network, where npx and uvx can install nothing"
	}
	return fmt.Sprintf(`%s; "belay servers show %s" prints what it may reach`, how, shellquote.Join(server))
}

// Explain adds the hint to a failed result that the sandbox may have caused.
func Explain(res *tool.Result, server string, noNetwork bool) {
	if !res.IsError {
		return
	}
	signs := []string{"permission denied", "not permitted", "eacces", "eperm", "readonly database", "unable to open"}
	if noNetwork {
		signs = append(signs, "connect", "fetch failed", "eai_again", "name resolution")
	}
	text := strings.ToLower(res.Text())
	if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) }) {
		res.Content = append(res.Content, tool.Content{Text: "(The server may have been refused: " + Hint(server, noNetwork) + ".)"})
		res.Raw = nil
	}
}
