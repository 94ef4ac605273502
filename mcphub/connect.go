package mcphub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/belay-go/belay/internal/httpx"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/listing"
	"github.com/belay-go/belay/mcphub/internal/remote"
	"github.com/belay-go/belay/mcphub/internal/sandbox"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/mcphub/internal/stdio"
	"github.com/belay-go/belay/secret"
)

// connect opens a session and lists its tools, within the connect timeout.
func (u *upstream) connect(ctx context.Context) (*session.Session, *listing.Listing, error) {
	u.mu.Lock()
	wait := time.Until(u.restartAt)
	lastRevision := u.details.Revision
	u.mu.Unlock()
	if err := clock.Sleep(ctx, wait); err != nil {
		return nil, nil, err
	}
	cfg, err := u.sessionConfig()
	if err != nil {
		return nil, nil, err
	}
	cfg.LastRevision = lastRevision
	began := time.Now()
	ctx, timer := clock.Start(ctx, u.connectLimits())
	defer timer.Stop()

	s, found, err := u.open(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.details = Status{
		Transport:      Transport(s.Transport),
		ConnectTime:    time.Since(began),
		Revision:       s.Revision,
		Implementation: u.mask.Text(s.Implementation),
		Capabilities:   s.Capabilities,
		Instructions:   found.Instructions,
	}
	return s, found, nil
}

func (u *upstream) connectLimits() clock.Limits {
	return clock.Limits{Name: "connect", Total: u.server.ConnectTimeout}
}

func (u *upstream) open(ctx context.Context, cfg *session.Config) (*session.Session, *listing.Listing, error) {
	s, err := session.Connect(ctx, cfg)
	if err != nil {
		u.mu.Lock()
		u.details.Revision = "" // the server may have been replaced, so the next attempt assumes nothing
		u.mu.Unlock()
		return nil, nil, err
	}
	found, err := u.list(ctx, s)
	if err == nil {
		return s, found, nil
	}
	if s.MayHaveDiedOfProbe() && cfg.LastRevision == "" && ctx.Err() == nil {
		withoutProbe := *cfg
		withoutProbe.LastRevision = s.Revision
		return u.open(ctx, &withoutProbe)
	}
	s.Retire()
	return nil, nil, err
}

// list asks the server for its tools.
func (u *upstream) list(ctx context.Context, s *session.Session) (*listing.Listing, error) {
	ctx, timer := clock.Start(ctx, u.connectLimits())
	defer timer.Stop()
	u.stale.Store(false)
	limits := u.pool.cfg.Limits
	tools, unusable, err := s.Tools(ctx, limits.Tools, limits.MessageBytes)
	if err != nil {
		return nil, fmt.Errorf("list tools: %w", err)
	}
	src := &listing.Source{Tools: tools, Unusable: unusable, Instructions: s.Instructions, HasResources: s.Has("resources")}
	return listing.New(src, u.mask), nil
}

func (u *upstream) sessionConfig() (*session.Config, error) {
	cfg := &session.Config{
		Life:           u.life,
		Work:           &u.pool.work,
		Transport:      string(u.server.Transport),
		Capabilities:   u.capabilities(),
		ConnectTimeout: u.server.ConnectTimeout,
		MaxDepth:       u.pool.cfg.Limits.JSONDepth,
		Log:            u.log,
		Mask:           u.mask,
		OnRequest:      u.answerRequest,
		OnNotification: u.notified,
	}
	var err error
	if u.server.Command != "" {
		cfg.Command, err = u.stdioConfig()
		return cfg, err
	}
	cfg.Remote, err = u.remoteConfig()
	return cfg, err
}

// capabilities returns what the hub offers the server.
func (u *upstream) capabilities() map[string]any {
	type object = map[string]any
	capabilities := object{
		"elicitation": object{"form": object{}, "url": object{}},
		"extensions":  object{"io.modelcontextprotocol/tasks": object{}},
	}
	if len(u.server.Roots) > 0 {
		capabilities["roots"] = object{}
	}
	if u.server.Sampling && u.pool.gateway.present.Load() {
		capabilities["sampling"] = object{}
	}
	return capabilities
}

func (u *upstream) notified(ctx context.Context, method string, params json.RawMessage) {
	if method == session.ToolsChanged {
		u.invalidate()
	}
	u.relayNotification(ctx, method, params)
}

func (u *upstream) stdioConfig() (*stdio.Config, error) {
	s := u.server
	confined, err := u.sandboxConfig()
	if err != nil {
		return nil, err
	}
	env := stdio.Environment(reveal(s.Env), s.InheritEnv)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if _, configured := s.Env[name]; !configured {
			u.mask.AddVariable(name, secret.New(value))
		}
	}
	limits := u.pool.cfg.Limits
	cfg := &stdio.Config{
		Command: s.Command, Args: s.Args, Env: env, Dir: s.Dir, Sandbox: confined,
		MaxBytes: limits.MessageBytes, MaxDepth: limits.JSONDepth, Log: u.log, Mask: u.mask,
	}
	if confined != nil {
		cfg.Hint = sandbox.Hint(s.Name, confined.NoNetwork)
	}
	return cfg, nil
}

func (u *upstream) remoteConfig() (*remote.Config, error) {
	s := u.server
	address, err := httpx.ParseURL(s.URL)
	if err != nil {
		return nil, err
	}
	limits := u.pool.cfg.Limits
	cfg := &remote.Config{
		URL: address, Client: cmp.Or(s.HTTPClient, u.pool.cfg.HTTPClient), Header: s.header(),
		MaxBytes: limits.MessageBytes, MaxDepth: limits.JSONDepth, Mask: u.mask,
	}
	if cfg.Client == nil {
		cfg.Client = u.pool.defaultClient()
	}
	if u.usesAuthorizer() {
		cfg.Auth = &tokenSource{upstream: u, authorizer: u.pool.cfg.Authorizer}
	}
	return cfg, nil
}

// header returns the entry's own headers, with its token.
func (s *Server) header() http.Header {
	header := http.Header{}
	for name, value := range s.Headers {
		header.Set(name, strings.TrimSpace(value.Reveal()))
	}
	if !s.BearerToken.IsZero() {
		header.Set("Authorization", "Bearer "+strings.TrimSpace(s.bareToken().Reveal()))
	}
	return header
}

// bareToken returns BearerToken without the scheme, which people copy along with it.
func (s *Server) bareToken() secret.Value {
	token := strings.TrimSpace(s.BearerToken.Reveal())
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return secret.New(strings.TrimSpace(rest))
	}
	return s.BearerToken
}

func reveal(values map[string]secret.Value) map[string]string {
	plain := make(map[string]string, len(values))
	for name, v := range values {
		plain[name] = v.Reveal()
	}
	return plain
}
