package agenthttp_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/internal/testkit/testenv"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/sqlstore"
)

// A talker streams a word a second until it is released.
type talker struct {
	*at.Model
	release chan struct{}
}

func (m talker) Generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	for words := 1; ; words++ {
		req.OnDelta(llm.Delta{Kind: llm.DeltaText, Text: "word "})
		select {
		case <-time.After(time.Second):
		case <-m.release:
			return at.Say(strings.Repeat("word ", words))(ctx, req)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// holdStreams opens 1,000 streams, each on a running session of its own with 20
// earlier messages of 500 bytes. It calls meanwhile, and then has them all end.
// A session's id is also its owner's name.
func holdStreams(b *testing.B, store agent.Store, meanwhile func(sessions []string)) {
	var earlier []*llm.Message
	for range 10 {
		text := strings.Repeat("word ", 100)
		earlier = append(earlier, llm.TextMessage(llm.RoleUser, text), llm.TextMessage(llm.RoleAssistant, text))
	}
	model := talker{at.NewModel(), make(chan struct{})}
	s := newService(b, agent.Config{Model: model, Store: store}, agenthttp.Config{})
	var sessions []string
	var ended sync.WaitGroup
	for range 1000 {
		id := rand.Text()
		sessions = append(sessions, id)
		_, err := agent.Submit(b.Context(), store, agent.Input{Session: id, Owner: id, Messages: earlier})
		must(b, err)
		stream := bufio.NewReader(s.open(id, "/chat", say(id, "m", "Tell me a long story.")).Body)
		readUntil(b, stream, "text-delta")
		ended.Go(func() { wantDone(b, stream) })
	}
	meanwhile(sessions)
	close(model.release)
	ended.Wait()
	s.drain()
}

func wantDone(b *testing.B, stream io.Reader) {
	if text, err := io.ReadAll(stream); err != nil || !strings.Contains(string(text), `"status":"done"`) {
		b.Errorf("a stream ended with %q, %v", text[max(len(text)-200, 0):], err)
	}
}

// BenchmarkOpenStreams reports all the memory that the process ever took from
// the system, that of the 1,000 clients included.
func BenchmarkOpenStreams(b *testing.B) {
	const limitMiB = 300
	for b.Loop() {
		holdStreams(b, agent.NewMemoryStore(), func([]string) { time.Sleep(5 * time.Second) })
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	mib := float64(stats.Sys) / (1 << 20)
	b.ReportMetric(mib, "MiB")
	if mib > limitMiB {
		b.Errorf("the streams took %.0f MiB, past %d", mib, limitMiB)
	}
}

// A statementCount is a [pgx.QueryTracer].
type statementCount struct{ atomic.Int64 }

func (c *statementCount) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.Add(1)
	return ctx
}

func (*statementCount) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// BenchmarkPostgres reports the statements of two replicas while 1,000 sessions
// run on one, and each has a stream on both. The pools have database/sql's defaults.
func BenchmarkPostgres(b *testing.B) {
	cfg, err := pgx.ParseConfig(testenv.Postgres(b))
	must(b, err)
	var statements statementCount
	cfg.Tracer = &statements
	connect := func() agent.Store {
		db := stdlib.OpenDB(*cfg)
		b.Cleanup(func() { must(b, db.Close()) })
		store, err := sqlstore.New(sqlstore.Config{DB: db, Dialect: sqlstore.PostgreSQL})
		must(b, err)
		return store
	}
	for b.Loop() {
		var ended sync.WaitGroup
		holdStreams(b, connect(), func(sessions []string) {
			other := newService(b, agent.Config{Model: at.NewModel(), Store: connect()}, agenthttp.Config{})
			for _, id := range sessions {
				stream := other.open(id, "/chat/"+id+"/stream", "").Body
				ended.Go(func() { wantDone(b, stream) })
			}
			const seconds = 10
			statements.Store(0)
			time.Sleep(seconds * time.Second)
			b.ReportMetric(float64(statements.Load())/seconds, "statements/s")
		})
		ended.Wait()
	}
}
