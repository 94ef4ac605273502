package mcphub_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

func sdkHTTP(t testing.TB, options mcp.StreamableHTTPOptions) mcphub.Server {
	s := sdkServer()
	return mcphub.Server{Name: "s", URL: serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, &options))}
}

func TestAgainstTheOfficialServer(t *testing.T) {
	t.Parallel()
	sse := func(t testing.TB) mcphub.Server {
		s := sdkServer()
		return mcphub.Server{Name: "s", URL: serve(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s }, nil))}
	}
	for name, tc := range map[string]struct {
		server    mcphub.Server
		transport mcphub.Transport
		revision  string
	}{
		"stdio":       {child(t, "sdk"), mcphub.Stdio, stateless},
		"sessions":    {sdkHTTP(t, mcp.StreamableHTTPOptions{}), mcphub.HTTP, stateful},
		"JSON bodies": {sdkHTTP(t, mcp.StreamableHTTPOptions{JSONResponse: true}), mcphub.HTTP, stateful},
		"stateless":   {sdkHTTP(t, mcp.StreamableHTTPOptions{Stateless: true}), mcphub.HTTP, stateless},
		"untyped SSE": {sse(t), mcphub.SSE, stateful},
	} {
		t.Run(name, func(t *testing.T) {
			hub := openWith(t, mcphub.Config{Elicit: func(context.Context, string, *tool.Pause) (tool.Answer, error) {
				return tool.Answer{Text: `{"name":"callback"}`}, nil
			}}, tc.server)
			ctx := within(t)
			l := list(t, hub)
			equal(t, fmt.Sprint(l.Warnings), "[]")
			equal(t, names(l), "s__echo s__greet s__read_resource s__unlock")
			equal(t, l.Instructions["s"], "Be brief.")
			status := hub.Statuses()[0]
			equal(t, fmt.Sprintln(status.State, status.Tools, status.Transport, status.Revision, status.Implementation),
				fmt.Sprintln("ready 3", tc.transport, tc.revision, "sdk 2"))
			contains(t, join(status.Capabilities), "prompts,resources,tools")
			equal(t, call(t, hub, "echo", `{"b":1,"a":2}`).Text(), `{"b":1,"a":2}`)

			res, err := try(t, hub, "greet", "")
			if pause, ok := errors.AsType[*tool.Pause](err); ok && tc.revision == stateless {
				res, err = hub.Call(ctx, &tool.Call{Name: "s__greet", Answer: &tool.Answer{State: pause.State, Text: `{"name":"pause"}`}})
				check(t, err)
				equal(t, res.Text(), "accept pause")
			} else {
				check(t, err)
				equal(t, res.Text(), "accept callback")
			}

			resources, err := hub.Resources(ctx, "s")
			check(t, err)
			equal(t, len(resources), 3)
			equal(t, resources[2], mcphub.Resource{URI: "memo://c", Name: "c", MediaType: "text/plain"})
			templates, err := hub.ResourceTemplates(ctx, "s")
			check(t, err)
			equal(t, templates[0].URITemplate, "memo://day/{date}")
			res, err = hub.ReadResource(ctx, "s", "memo://day/1")
			check(t, err)
			equal(t, res.Text(), "text of memo://day/1")
			_, err = hub.ReadResource(ctx, "s", "memo://none")
			fails(t, err, nil, "MCP server 's'", "not found")
			equal(t, call(t, hub, "read_resource", `{"uri":"memo://a"}`).Text(), "text of memo://a")
			contains(t, call(t, hub, "read_resource", "").Text(), `memo://b "b" (text/plain)`, "memo://day/{date}")

			prompts, err := hub.Prompts(ctx, "s")
			check(t, err)
			equal(t, prompts[0].Arguments[0], mcphub.PromptArgument{Name: "file", Required: true})
			messages, err := hub.GetPrompt(ctx, "s", "review", map[string]string{"file": "a.go"})
			check(t, err)
			equal(t, messages[0], mcphub.PromptMessage{Role: "user", Content: tool.Content{Text: "Review a.go"}})

			call(t, hub, "unlock", "")
			eventually(t, "the new tool", func() bool { return strings.Contains(names(list(t, hub)), "s__export") })
		})
	}
}
