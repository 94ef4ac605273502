package provider

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
)

const (
	headerKey = "canary7Hq2xK9zPw4"
	pathKey   = "canary3Zt8vB1mQr6"
)

func TestCredentialsNeverComeBack(t *testing.T) {
	const echo = testKey + " " + headerKey + " canary-query/1 canary-query%2F1 " + pathKey
	forEach(t, func(t *testing.T, a api) {
		var log bytes.Buffer
		cfg := Config{
			MaxRetries: -1,
			APIKey:     secret.New(testKey),
			BaseURL:    "http://127.0.0.1:1/" + pathKey + "?api_key=canary-query%2F1",
			Headers:    map[string]secret.Value{"X-Team": secret.New(headerKey)},
			Logger:     slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		}
		for _, r := range []reply{
			{status: 503, body: echo},
			{status: 401, body: toJSON(obj{"error": obj{"message": echo}})},
			{status: 400, body: strings.Repeat("x", 590) + testKey},
			{body: sse(obj{"error": echo})},
			{err: errors.New(echo)},
		} {
			_, err := a.fakeWith(t, cfg, r).try(&llm.Request{})
			contains(t, err.Error(), "[redacted]")
			lacks(t, fmt.Sprintf("%v %#v", err, err), "canary")
		}

		for _, pieces := range [][]string{{echo}, strings.Split(echo, ""), {echo[:2], echo[2:]}, {echo[:9], echo[9:]}} {
			f := a.fakeWith(t, cfg, a.reply(turn{text: pieces}))
			req, joined, _ := watch()
			res := f.step(req)
			lacks(t, toJSON(res)+joined[llm.DeltaText]+f.send(req).Raw, "canary")
			lacks(t, fmt.Sprintf("%v %+v %#v %+v", f.Model, f.Model, f.Model, f.Info()), "canary")
			equal(t, "masks", strings.Count(res.Message.Text(), "[redacted]"), 5)
			lacks(t, joined[llm.DeltaText], testKey[:2])
			lacks(t, f.Info().Secrets.Mask(echo), "canary")
		}

		server := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		_, err := a.at(t, server.URL+"/"+pathKey+"/v1?k=short", cfg).Generate(t.Context(), hello())
		failsWith(t, err, llm.ErrUnavailable, server.URL)
		contains(t, log.String(), "model request")
		lacks(t, err.Error()+log.String(), "canary", "short")
	})
}

func serverWithCredentials() *llm.Request {
	return hosted(llm.Hosted{
		URL:     wikiURL + "/" + pathKey + "?api_key=canary-query",
		Token:   token,
		Headers: map[string]secret.Value{"X-Key": secret.New(headerKey)},
	})
}

const hostedLeak = "canary-query canary-token " + headerKey + " " + pathKey + " " + testKey

func TestAHostedServersCredentialsNeverComeBack(t *testing.T) {
	req := serverWithCredentials()
	lacks(t, fmt.Sprintf("%v %s", req.Hosted, toJSON(req.Hosted)), "canary")
	_, err := openaiAPI.fake(t, reply{status: 424, body: hostedLeak}).try(req)
	lacks(t, err.Error(), "canary")

	res := openaiAPI.fake(t, reply{body: sse(responseEnd("completed",
		obj{"type": "mcp_list_tools", "server_label": "wiki", "error": hostedLeak},
		obj{"type": "mcp_call", "id": "m1", "arguments": toJSON(obj{"q": testKey}), "output": hostedLeak},
	))}).ask(req)
	lacks(t, toJSON(res), "canary")
	equal(t, "masks in the warning, the call, the result and the replay", strings.Count(toJSON(res), "[redacted]"), 22)
}

func TestTheRunLearnsTheCredentialsAndItsOwnAreMaskedInErrors(t *testing.T) {
	var run secret.Masker
	run.Add(secret.New("canary-of-a-server"))
	ctx := secret.NewContext(t.Context(), &run)

	// The message is cut short inside the credential.
	f := openaiAPI.fake(t, reply{status: 400, body: strings.Repeat("x", 590) + "canary-of-a-server"})
	req := serverWithCredentials()
	req.Messages = hello().Messages
	_, err := f.Generate(ctx, req)
	failsWith(t, err, llm.ErrBadRequest)
	lacks(t, err.Error()+run.Mask(hostedLeak), "canary")
}

func TestTheRunsCredentialsStreamMasked(t *testing.T) {
	var run secret.Masker
	run.Add(secret.New("canary-of-a-server"))
	forEach(t, func(t *testing.T, a api) {
		f := a.fake(t, a.reply(turn{text: strings.Split("see canary-of-a-server, "+testKey+" and a can", "")}))
		req, joined, _ := watch()
		req.Messages = hello().Messages
		if _, err := f.Generate(secret.NewContext(t.Context(), &run), req); err != nil {
			t.Fatal(err)
		}
		equal(t, "streamed text", joined[llm.DeltaText], "see [redacted], [redacted] and a can")
	})
}

func TestArgumentsAreNeverChanged(t *testing.T) {
	forEach(t, func(t *testing.T, a api) {
		arguments := toJSON(obj{"a": testKey})
		res := a.fake(t, a.reply(turn{calls: []call{{"c1", "add", arguments}}})).ask(&llm.Request{})
		equal(t, "arguments", string(calls(res.Message, llm.PartCall)[0].Arguments), arguments)
		lacks(t, string(res.Message.Replay.Data), "canary")
	})
}

func TestPlaceholdersAndOrdinaryHeadersChangeNothing(t *testing.T) {
	const text = "lm-studio in production for acme-corp-17, tenant 7f3a9c1e5b2d4086, with database"
	cfg := Config{
		APIKey:  secret.New("lm-studio"),
		BaseURL: "http://127.0.0.1:1/production/v1?features=database",
		Headers: map[string]secret.Value{
			"X-Env":       secret.New("production"),
			"X-Tenant-ID": secret.New("acme-corp"),
			"X-Account":   secret.Plain("7f3a9c1e5b2d4086"),
		},
	}
	forEach(t, func(t *testing.T, a api) {
		f := a.fakeWith(t, cfg, a.reply(turn{text: []string{text}, calls: []call{{"c1", "add", toJSON(obj{"a": text})}}}))
		req, joined, _ := watch()
		res := f.ask(req)
		lacks(t, toJSON(res), "redacted")
		equal(t, "streamed text", joined[llm.DeltaText], text)
		equal(t, "a tool's result", f.Info().Secrets.Mask(text), text)
		equal(t, "the plain header", f.requests[0].Header.Get("X-Account"), "7f3a9c1e5b2d4086")
	})
}

func TestTextThatOnlyStartsLikeAKeyIsKept(t *testing.T) {
	req, _, deltas := watch()
	anthropicAPI.fake(t, anthropicAPI.reply(says("cats", " sk-can", "not", " sk-cana"))).ask(req)
	equal(t, "deltas", strings.Join(*deltas, "|"), "cat|s |sk-cannot| |sk-cana")
}

func TestAStreamThatBreaksInsideAKeyShowsNoneOfIt(t *testing.T) {
	body := anthropicAPI.reply(says("it is "+testKey[:15], "rest")).body
	req, joined, _ := watch()
	res, _ := anthropicAPI.fakeWith(t, once, reply{body: body[:strings.Index(body, "rest")]}).try(req)
	equal(t, "streamed", joined[llm.DeltaText], "it is ")
	equal(t, "kept", res.Message.Text(), "it is ")
}
