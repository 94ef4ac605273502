package workload

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Tools returns the tools of the MCP lists in dir or, if there are none, 94
// generated ones of about the same size.
func Tools(dir string) (tools []Tool, generated bool) {
	for _, file := range Must(filepath.Glob(filepath.Join(dir, "*.json"))) {
		var list struct{ Tools []Tool }
		Check(json.Unmarshal(Must(os.ReadFile(file)), &list))
		for _, t := range list.Tools {
			t.Name = strings.ReplaceAll(strings.TrimSuffix(filepath.Base(file), ".json")+"__"+t.Name, "-", "_")
			t.InputSchema = Must(json.Marshal(t.InputSchema))
			tools = append(tools, t)
		}
	}
	if len(tools) == 0 {
		return Generate(94), true
	}
	return tools, false
}

// Generate returns n tools of about 700 bytes each. The first is [CalledTool].
func Generate(n int) []Tool {
	tools := make([]Tool, n)
	for i := range tools {
		field := fmt.Sprintf(`{"type":"string","description":"A value that operation %d needs for its work."}`, i)
		tools[i] = Tool{
			Name:        fmt.Sprintf("generated__operation_%d", i),
			Description: strings.Repeat(fmt.Sprintf("Performs operation %d on a record. ", i), 8),
			InputSchema: fmt.Appendf(nil, `{"type":"object","properties":{"path":%s,"mode":%[1]s,"owner":%[1]s,"label":%[1]s},"required":["path"]}`, field),
		}
	}
	tools[0].Name, tools[0].Description = CalledTool, "Reads a text file."
	return tools
}
