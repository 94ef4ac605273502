package toolset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/tool"
)

// Instructions returns the advice of a list's servers, a paragraph each, in the order of their names.
func Instructions(list *tool.List) string {
	var paragraphs []string
	for _, server := range slices.Sorted(maps.Keys(list.Instructions)) {
		advice := fmt.Sprintf("The MCP server %q gives this advice on using its tools:\n%s", server, list.Instructions[server])
		paragraphs = append(paragraphs, advice)
	}
	return stored.Paragraphs(paragraphs...)
}
