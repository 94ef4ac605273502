package provider

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/wire"
	"github.com/belay-go/belay/secret"
)

const (
	maxRetryWait     = time.Minute // a longer wait is left to the caller
	maxContinuations = 16
	statusOverloaded = 529
)

func (m *model) Check(req *llm.Request) ([]string, error) {
	p, err := m.newPrompt(req)
	if err != nil {
		return nil, err
	}
	return p.Warnings, nil
}

func (m *model) newPrompt(req *llm.Request) (*wire.Prompt, error) {
	format := m.endpoint.Format
	if len(req.Hosted) > 0 {
		format = m.endpoint.HostedFormat
	}
	p, err := wire.NewPrompt(format, &m.cache, req, m.info.MaxOutput)
	if err != nil {
		return nil, m.explain(err, req, m.secretsOf(req))
	}
	if m.warning != "" {
		p.Warnings = append(p.Warnings, m.warning)
	}
	return p, nil
}

func (m *model) Generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	m.declareSecrets(ctx, req)
	p, err := m.newPrompt(req)
	if err != nil {
		return nil, err
	}
	p.Encode()

	// A run masks a whole turn itself, but its pieces go straight to the user. Its masker has the model's credentials too.
	secrets := m.secretsOf(req)
	g := &generation{
		model:   m,
		prompt:  p,
		secrets: secrets,
		deltas:  deltaWriter{secrets: cmp.Or(secret.FromContext(ctx), secrets), onDelta: req.OnDelta},
		cost:    llm.Cost{Known: true},
	}
	reply, err := g.run(ctx)
	if err != nil {
		return g.partialResponse(), g.explain(ctx, err)
	}
	return g.response(reply), nil
}

// A generation is the attempts at one turn.
type generation struct {
	model   *model
	prompt  *wire.Prompt
	secrets *secret.Masker
	deltas  deltaWriter

	partial string // the text that had arrived when the latest attempt failed; not masked

	retries       int
	continuations int
	backoff       *backoff.ExponentialBackOff

	// The bill of every attempt.
	usage llm.Usage
	cost  llm.Cost
}

// run returns the first whole reply.
func (g *generation) run(ctx context.Context) (*wire.Reply, error) {
	for {
		reply, err := g.attempt(ctx)
		if err == nil && !g.mayContinue(reply) {
			g.prompt.Accepted()
			return reply, nil
		}
		if err == nil {
			g.prompt.Continues = reply
			g.continuations++
			continue
		}

		f, ok := errors.AsType[*failure.Error](err)
		if !ok {
			return nil, err
		}
		if f.Refusal {
			reply.Refuse(oneLine(secret.FromContext(ctx).Text(g.secrets.Text(f.Message))))
			reply.AddText(llm.PartText, g.partial)
			return reply, nil
		}
		if g.mayAmend(reply, f) && g.prompt.Amend(f) {
			continue
		}
		if g.prompt.HasFiles() {
			f.BlameFiles()
		}
		if err := g.waitToRetry(ctx, f); err != nil {
			return nil, err
		}
	}
}

func (g *generation) attempt(ctx context.Context) (*wire.Reply, error) {
	m := g.model
	request := g.prompt.Format.Request(g.prompt)
	if m.endpoint.Route != nil {
		m.endpoint.Route(request)
	}
	body := g.prompt.Body(request, m.extraBody)

	start := time.Now()
	reply := wire.NewReply(g.prompt, g.deltas.write)
	reply.OnArguments = g.deltas.writeArguments
	err := m.endpoint.Post(ctx, request, body, reply)
	if err != nil {
		reply.EstimateUsage(body, err)
		g.partial = g.continuedText() + reply.Partial
	}
	if reply.Usage.Total() > 0 || err == nil {
		g.usage = g.usage.Add(reply.Usage)
		g.cost = g.cost.Add(costOf(reply, m.info.Price))
	}
	if m.log.Enabled(ctx, slog.LevelDebug) {
		m.log.DebugContext(ctx, "model request", "provider", m.info.Provider, "model", m.info.ID,
			"took", time.Since(start), "tokens", reply.Usage.Total(), "error", g.explain(ctx, err))
	}
	return reply, err
}

// continuedText returns the text of the replies that the current attempt goes on from.
func (g *generation) continuedText() string {
	if g.prompt.Continues == nil {
		return ""
	}
	return (&llm.Message{Parts: g.prompt.Continues.Parts}).Text()
}

// mayAmend reports whether a failed attempt did nothing that another would repeat.
func (g *generation) mayAmend(reply *wire.Reply, f *failure.Error) bool {
	if len(g.prompt.Request.Hosted) > 0 { // with any other status, a server's tool may have run
		return f.Status == http.StatusBadRequest
	}
	return reply.Generated == 0
}

// mayContinue reports whether reply is unfinished and its rest may be asked for.
func (g *generation) mayContinue(reply *wire.Reply) bool {
	return reply.Continuation != "" && !g.prompt.Request.BillOnce && g.continuations < maxContinuations
}

// waitToRetry returns nil once the request may be sent again, or else the error to give up with.
func (g *generation) waitToRetry(ctx context.Context, f *failure.Error) error {
	if g.retries >= g.model.maxRetries || !mayRetry(g.prompt.Request, f) || f.RetryAfter > maxRetryWait {
		return f
	}
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline && time.Until(deadline) < f.RetryAfter {
		return f
	}
	if g.backoff == nil {
		g.backoff = newBackoff()
	}
	wait := cmp.Or(f.RetryAfter, g.backoff.NextBackOff())

	g.retries++
	g.prompt.Continues = nil
	g.partial = ""
	g.deltas.retry(g.explain(ctx, f))
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// newBackoff returns waits of a little under 0.5, 1, 2, 4 and then 8 seconds.
func newBackoff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     440 * time.Millisecond,
		RandomizationFactor: 0.125,
		Multiplier:          2,
		MaxInterval:         7 * time.Second,
	}
}

// mayRetry reports whether sending req again is both useful and safe.
func mayRetry(req *llm.Request, f *failure.Error) bool {
	turnedAway := f.Unsent || f.Status == http.StatusTooManyRequests || f.Status == statusOverloaded
	switch {
	case !f.Transient:
		return false
	case len(req.Hosted) > 0: // a gateway may say 503 after the provider has called a tool
		return turnedAway
	case req.BillOnce:
		return turnedAway || f.Status == http.StatusServiceUnavailable
	}
	return true
}

func (g *generation) response(reply *wire.Reply) *llm.Response {
	g.deltas.flush()
	res := &llm.Response{
		Message:  reply.Message(),
		Stop:     reply.Stop,
		Detail:   reply.Detail,
		Usage:    g.usage,
		Cost:     g.cost,
		Tokens:   reply.Usage.Total(),
		ID:       reply.ID,
		Warnings: append(g.prompt.Warnings, reply.Warnings...),
	}
	maskResponse(g.secrets, res)
	if res.Message.Replay != nil {
		res.Message.Replay.Digest = res.Message.Digest()
	}
	return res
}

// partialResponse returns the bill and the text of a turn that failed, or nil if it has neither.
func (g *generation) partialResponse() *llm.Response {
	message := g.deltas.partialMessage(g.partial)
	if message == nil && g.usage.Total() == 0 {
		return nil
	}
	return &llm.Response{Message: message, Usage: g.usage, Cost: g.cost, Warnings: g.prompt.Warnings}
}

func (g *generation) explain(ctx context.Context, err error) error {
	return g.model.explain(err, g.prompt.Request, g.secrets, secret.FromContext(ctx))
}
