package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/testkit/oauthtest"
)

// A signInUser has a home folder, and a server "notes" that wants a sign-in.
type signInUser struct {
	*testing.T
	issuer    *oauthtest.Issuer
	serverURL string
	home      string
	env       []string
}

func newSignInUser(t *testing.T) *signInUser {
	t.Parallel()
	issuer, home := oauthtest.NewIssuer(t, oauthtest.Options{}), t.TempDir()
	serverURL := oauthtest.NewServer(t, oauthtest.Trusting(issuer)).URL
	config := `{"mcpServers": {"notes": {"url": "` + serverURL + `"}}}`
	if err := os.WriteFile(filepath.Join(home, "config.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return &signInUser{t, issuer, serverURL, home, []string{
		"BELAY_HOME=" + home, "BELAY_CREDENTIALS=file", "BROWSER=no-such-browser", "GORACE=atexit_sleep_ms=0",
	}}
}

// run runs belay with no terminal, and returns all that it printed. If it
// prints a sign-in page, signIn gets that and belay's standard input.
func (u *signInUser) run(code int, args string, signIn func(page string, stdin io.WriteCloser)) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), "belay", strings.Fields(args)...)
	cmd.Dir, cmd.Env = u.home, append(os.Environ(), u.env...)
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	in, inErr := cmd.StdinPipe()
	notes, notesErr := cmd.StderrPipe()
	if err := errors.Join(inErr, notesErr, cmd.Start()); err != nil {
		u.Fatal(err)
	}
	for lines := bufio.NewScanner(notes); lines.Scan(); {
		stderr.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), u.issuer.URL+"/authorize?") {
			if signIn == nil {
				u.Fatalf("belay %s started a sign-in", args)
			}
			signIn(lines.Text(), in)
		}
	}
	_ = cmd.Wait()
	printed := stdout.String() + stderr.String()
	if cmd.ProcessState.ExitCode() != code || strings.Contains(printed, oauthtest.Canary) {
		u.Fatalf("belay %s: want exit code %d and no credential, got %v and:\n%s", args, code, cmd.ProcessState, printed)
	}
	return printed
}

func (u *signInUser) want(printed string, texts ...string) {
	u.Helper()
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			u.Errorf("no %q in:\n%s", text, printed)
		}
	}
}

func (u *signInUser) browse(page string, stdin io.WriteCloser) {
	stdin.Close() // the end of the input does not end the wait
	if err := oauthtest.Browser("ada")(u.Context(), "notes", page); err != nil {
		u.Fatal(err)
	}
}

func (u *signInUser) paste(suffix string) func(string, io.WriteCloser) {
	return func(page string, stdin io.WriteCloser) {
		redirect, err := oauthtest.Approve(page, "ada")
		if err != nil {
			u.Fatal(err)
		}
		_, _ = io.WriteString(stdin, "\r\n"+redirect.String()+suffix+"\r\n")
	}
}

func TestLoginAndLogout(t *testing.T) {
	u := newSignInUser(t)
	u.want(u.run(exit.OK, "login notes --verbose", u.browse), "No browser was opened", "Signed in to notes.")
	u.want(u.run(exit.OK, "logout notes", nil), "Signed out of notes.")
	if u.issuer.LiveTokens() != 0 {
		t.Error("the tokens were not revoked")
	}
	u.want(u.run(exit.OK, "logout notes", nil), "You were not signed in")
}

func TestRemovingAServerRevokesItsSignIn(t *testing.T) {
	u := newSignInUser(t)
	u.run(exit.OK, "login notes", u.browse)
	u.want(u.run(exit.OK, "servers remove notes", nil), "Removed", "Signed out of notes.")
	if u.issuer.LiveTokens() != 0 {
		t.Error("the tokens were not revoked")
	}
}

func TestLoginSaysWhereTheTokenIsKept(t *testing.T) {
	u := newSignInUser(t)
	printed := u.run(exit.OK, "login notes", u.browse)
	files, _ := filepath.Glob(filepath.Join(u.home, "credentials", "*.json"))
	if len(files) != 1 {
		t.Fatalf("files: %v", files)
	}
	u.want(printed, "The token is kept in "+files[0])
}

func TestLoginTakesAPastedRedirect(t *testing.T) {
	u := newSignInUser(t)
	u.want(u.run(exit.Failed, "login notes --no-browser", u.paste("x")), "state matches no sign-in")
	printed := u.run(exit.OK, "login notes --no-browser", u.paste(""))
	if u.want(printed, "Signed in to notes."); strings.Contains(printed, "No browser was opened") {
		t.Error("--no-browser tried a browser")
	}
}

func TestLoginRefusesBadUsage(t *testing.T) {
	u := newSignInUser(t)
	for args, text := range map[string]string{
		"login":       "SERVER",
		"logout nope": `no server named "nope"`,
		"login https://mcp.example.test/?key=canary": "not a URL",
		"login local --server local=testserver":      "is a local command",
	} {
		u.want(u.run(exit.Usage, args, nil), text)
	}
	u.env = append(u.env, "BELAY_CREDENTIALS=vault")
	u.want(u.run(exit.Usage, "login notes", nil), `set it to "keychain" or "file"`)
}

func TestWithNoTerminalAServerNeedsLogin(t *testing.T) {
	u := newSignInUser(t)
	u.want(u.run(exit.NeedsUser, "call notes__whoami", nil), "belay login notes")
	u.run(exit.OK, "login notes", u.browse)
	u.issuer.ExpireAccess()
	u.want(u.run(exit.OK, "call notes__whoami --verbose", nil), "ada\n", "token refreshed")
	u.run(exit.OK, "logout notes", nil)
	u.want(u.run(exit.NeedsUser, "tools notes", nil), "belay login notes")
}

func (u *signInUser) configure(servers string) {
	if err := os.WriteFile(filepath.Join(u.home, "config.json"), []byte(`{"mcpServers": {`+servers+`}}`), 0o600); err != nil {
		u.Fatal(err)
	}
}

func TestLogoutOfAServerThatIsNoLongerConfigured(t *testing.T) {
	u := newSignInUser(t)
	u.run(exit.OK, "login notes", u.browse)
	u.configure("")
	u.want(u.run(exit.OK, "logout notes", nil), "Signed out of notes.")
	if u.issuer.LiveTokens() != 0 {
		t.Error("the tokens were not revoked")
	}
}

// The first release stored a token for a URL, so it may be either entry's.
func TestOnlyDoesNotHideTheOtherEntryAtAURL(t *testing.T) {
	u := newSignInUser(t)
	u.run(exit.OK, "login notes", u.browse)
	storeTokenByURL(t, u.home)
	u.configure(fmt.Sprintf(`"work": {"url": %[1]q}, "personal": {"url": %[1]q}`, u.serverURL))
	u.want(u.run(exit.NeedsUser, "call work__whoami --only work", nil), "belay login work")
	u.configure("")
	u.want(u.run(exit.OK, "logout "+u.serverURL, nil), "Signed out of")
	if u.issuer.LiveTokens() != 0 {
		t.Error("the tokens were not revoked")
	}
}

func TestAClientSecretWithNoIssuerPrintsTheLineToAdd(t *testing.T) {
	u := newSignInUser(t)
	u.issuer.AddClient("ci", oauthtest.Client{Secret: "canary-7f3a9c"})
	entry := `"notes": {"url": %q, "oauth": {"clientCredentials": true, "clientId": "ci", "clientSecret": "canary-7f3a9c"%s}}`
	line := fmt.Sprintf(`"issuer": %q`, u.issuer.URL)
	u.configure(fmt.Sprintf(entry, u.serverURL, ""))
	u.want(u.run(exit.Failed, "login notes", nil), line)
	u.configure(fmt.Sprintf(entry, u.serverURL, ", "+line))
	u.want(u.run(exit.OK, "call notes__whoami", nil), "ci\n")
}
