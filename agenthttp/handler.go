// Package agenthttp serves an agent to a web app, in the UI message stream of
// Vercel's AI SDK and in AG-UI. The journal is the only state, so replicas that
// share a store serve any session, and a run outlives the request that started it.
// docs/web.md lists the routes.
package agenthttp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp/internal/follow"
	"github.com/belay-go/belay/agenthttp/internal/runs"
)

// Config describes a handler. Only Agent and Owner are needed.
type Config struct {
	// Agent runs the sessions. Its store must be an [agent.Inbox], and every
	// session in it is taken to be this agent's.
	Agent *agent.Agent

	// Owner returns who has made the request. An error, or no name, is a 401.
	Owner func(*http.Request) (string, error)

	// MayApprove reports whether the request's user may decide an approval in a
	// session of owner, who may be somebody else. With none, nobody may. Owners
	// can always answer their own questions, and reject their own calls.
	MayApprove func(r *http.Request, owner string, item agent.Pending) bool

	// Prepare adds one run's settings, such as the owner's tools and budget, to an
	// input that has its Session and Owner. It has no request, since any replica
	// may take a run up. After an error, the run is tried again later.
	//
	// It is also called before a user's words are stored, to learn which credentials
	// to mask in them, so it should start nothing. An error then is a 503.
	Prepare func(context.Context, *agent.Input) error

	MaxBodyBytes    int64         // the default is 8 MiB
	MaxStreams      int           // open at once, and also runs; the default is 4,096
	MaxOwnerStreams int           // of one owner, and also their runs; the default is 64
	DrainTimeout    time.Duration // see [Handler.Run]; the default is 25 seconds

	Logger *slog.Logger // takes the causes of failures, which clients are not told
}

const (
	sweepInterval = 2 * time.Second
	readTimeout   = time.Minute // for a body
)

// A Handler is an [http.Handler]. Mount it with [http.StripPrefix], and call [Handler.Run].
type Handler struct {
	cfg     Config
	store   agent.Store
	inbox   agent.Inbox
	runner  *runs.Runner
	lengths *follow.Lengths
	mux     *http.ServeMux

	drained   chan struct{}
	streams   streamCount
	approvals approvalCache
	drainOnce sync.Once
}

// New checks and copies cfg. It does no I/O.
func New(cfg Config) (*Handler, error) {
	if cfg.Agent == nil || cfg.Owner == nil {
		return nil, errors.New("agenthttp: Config needs Agent and Owner")
	}
	if cfg.MaxBodyBytes < 0 || cfg.MaxStreams < 0 || cfg.MaxOwnerStreams < 0 || cfg.DrainTimeout < 0 {
		return nil, errors.New("agenthttp: a limit is negative; use zero for its default")
	}
	inbox, ok := cfg.Agent.Store().(agent.Inbox)
	if !ok {
		return nil, errors.New("agenthttp: the agent's store is not an agent.Inbox")
	}
	cfg.MaxBodyBytes = cmp.Or(cfg.MaxBodyBytes, 8<<20)
	cfg.MaxStreams = cmp.Or(cfg.MaxStreams, 4096)
	cfg.MaxOwnerStreams = cmp.Or(cfg.MaxOwnerStreams, 64)
	cfg.DrainTimeout = cmp.Or(cfg.DrainTimeout, 25*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))

	runner := runs.New(runs.Config{
		Agent:        cfg.Agent,
		Inbox:        inbox,
		Prepare:      cfg.Prepare,
		Logger:       cfg.Logger,
		MaxRuns:      cfg.MaxStreams,
		MaxOwnerRuns: cfg.MaxOwnerStreams,
	})
	h := &Handler{
		cfg:     cfg,
		store:   cfg.Agent.Store(),
		inbox:   inbox,
		runner:  runner,
		lengths: follow.New(cfg.Agent.Store(), pollInterval/2),
		mux:     http.NewServeMux(),
		drained: make(chan struct{}),
	}
	h.route("POST /chat", (*request).chat)
	h.route("GET /chat/{id}/stream", (*request).resume)
	h.route("POST /ag-ui", (*request).runAgent)
	h.route("GET /chat", (*request).list)
	h.route("GET /chat/{id}", (*request).history)
	h.route("POST /chat/{id}/messages", (*request).steer)
	h.route("POST /chat/{id}/stop", (*request).stop)
	h.route("POST /chat/{id}/decisions", (*request).decisions)
	h.route("GET /approvals", (*request).listApprovals)
	return h, nil
}

// Run takes up the sessions that no replica is running, until ctx ends. Then it
// drains: runs end at their next step, or are cancelled after
// [Config.DrainTimeout], and open streams tell their clients to reconnect.
// Shut the server down after it returns.
func (h *Handler) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := h.runner.Sweep(ctx); err != nil && ctx.Err() == nil {
			h.cfg.Logger.Error("cannot look for sessions to run", "error", err)
		}
		select {
		case <-time.After(sweepInterval):
		case <-ctx.Done():
		}
	}
	h.runner.Drain(h.cfg.DrainTimeout)
	h.drainOnce.Do(func() { close(h.drained) })
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.mux.ServeHTTP(w, r) }

// A request is one from a known user.
type request struct {
	handler *Handler
	w       http.ResponseWriter
	r       *http.Request
	user    string
	body    []byte
}

func (h *Handler) route(pattern string, serve func(*request) error) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		req := &request{handler: h, w: w, r: r}
		err := req.admit()
		if err == nil {
			err = serve(req)
		}
		if err != nil {
			req.fail(err)
		}
	})
}

// admit finds the user, and reads the body.
func (q *request) admit() error {
	cfg := &q.handler.cfg
	user, err := cfg.Owner(q.r)
	if err != nil || user == "" {
		return &statusError{http.StatusUnauthorized, "sign in first"}
	}
	q.user = user
	if q.r.Method != http.MethodPost {
		return nil
	}

	// A page of another site cannot send this type without the server's consent.
	if mediaType, _, _ := mime.ParseMediaType(q.r.Header.Get("Content-Type")); mediaType != "application/json" {
		return &statusError{http.StatusUnsupportedMediaType, "send Content-Type: application/json"}
	}
	control := http.NewResponseController(q.w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout)) // not every writer has deadlines
	q.body, err = io.ReadAll(http.MaxBytesReader(q.w, q.r.Body, cfg.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d bytes", cfg.MaxBodyBytes)}
	}
	if err != nil {
		return badRequest(err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return nil
}

func (q *request) reply(status int, value any) error {
	q.w.Header().Set("Content-Type", "application/json")
	q.w.WriteHeader(status)
	_ = json.NewEncoder(q.w).Encode(value) // it fails only if the client has gone
	return nil
}

// A statusError is a refusal whose text the client may see.
type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

func badRequest(err error) error { return &statusError{http.StatusBadRequest, err.Error()} }

func (q *request) fail(err error) {
	refusal, ok := errors.AsType[*statusError](err)
	switch {
	case ok:
	case errors.Is(err, agent.ErrNotFound):
		refusal = &statusError{http.StatusNotFound, "not found"}
	case errors.Is(err, agent.ErrInvalidInput):
		refusal = &statusError{http.StatusBadRequest, err.Error()}
	case errors.Is(err, agent.ErrBlocked):
		refusal = &statusError{http.StatusUnprocessableEntity, err.Error()}
	case errors.Is(err, agent.ErrDecided):
		refusal = &statusError{http.StatusConflict, err.Error()}
	case errors.Is(err, agent.ErrQueueFull):
		refusal = &statusError{http.StatusTooManyRequests, err.Error()}
	case errors.Is(err, agent.ErrBusy):
		refusal = &statusError{http.StatusServiceUnavailable, err.Error()}
	default:
		q.log(err)
		refusal = &statusError{http.StatusInternalServerError, "the server has failed"}
	}
	if refusal.status == http.StatusServiceUnavailable || refusal.status == http.StatusTooManyRequests {
		q.w.Header().Set("Retry-After", "1")
	}
	http.Error(q.w, refusal.text, refusal.status)
}

func (q *request) log(err error) {
	if q.r.Context().Err() == nil {
		q.handler.cfg.Logger.Error("cannot serve a request", "route", q.r.Pattern, "error", err)
	}
}
