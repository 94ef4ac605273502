package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/testkit/oauthtest"
)

func TestARunningGatewayFollowsLoginAndLogout(t *testing.T) {
	u := newSignInUser(t)
	serve := exec.Command("belay", "serve", "--yes")
	serve.Dir = u.home
	serve.Env = append(os.Environ(), u.env...)
	changed := make(chan struct{}, 100)
	client := mcp.NewClient(&mcp.Implementation{Name: "editor"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: serve}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	whoami := func() string {
		res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "notes__whoami"})
		if err != nil {
			return err.Error()
		}
		text := res.Content[0].(*mcp.TextContent).Text
		if strings.Contains(text, oauthtest.Canary) {
			t.Errorf("the client saw a credential: %s", text)
		}
		return fmt.Sprintf("<%s>", text)
	}

	u.want(whoami(), "belay login notes")
	u.run(exit.OK, "login notes", u.browse)
	u.want(whoami(), "<ada>")
	select {
	case <-changed:
	case <-time.After(time.Minute):
		t.Fatal("the client was not told of the new tools")
	}

	u.issuer.ExpireAccess()
	u.want(u.run(exit.OK, "call notes__whoami", nil), "ada") // this uses up the refresh token that the gateway has seen
	u.want(whoami(), "<ada>")

	u.run(exit.OK, "logout notes", nil)
	u.want(whoami(), "belay login notes")
	for _, name := range []string{"grace", "alan"} { // the second replaces a sign-in that still works
		u.run(exit.OK, "login notes", func(page string, stdin io.WriteCloser) {
			stdin.Close()
			if err := oauthtest.Browser(name)(t.Context(), "notes", page); err != nil {
				t.Fatal(err)
			}
		})
		u.want(whoami(), "<"+name+">")
	}
}
