package gateway

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/gateway/internal/lines"
	"github.com/belay-go/belay/gateway/internal/message"
)

// connect starts the session of a client on a pair of streams.
func (u *user) connect(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (*mcp.ServerSession, error) {
	stream := lines.New(in, out, maxRequestBytes)
	transport := &mcp.IOTransport{
		Reader:        drainingInput{stream, in, u},
		Writer:        writeCloser{stream, out},
		MaxLineLength: -1, // the stream has the limit
	}
	return u.server.Connect(context.WithValue(ctx, streamKey{}, stream), transport, nil)
}

type streamKey struct{}

// noteRevision tells the stream that ctx belongs to, if any, what its handshake has agreed on.
func noteRevision(ctx context.Context, revision message.Revision) {
	if stream, ok := ctx.Value(streamKey{}).(*lines.Stream); ok {
		stream.TakesBatches.Store(revision.HasBatches())
	}
}

type writeCloser struct {
	io.Writer
	io.Closer
}

// drainTime is how long the requests under way may still take once a client has closed its end.
const drainTime = 5 * time.Second

// A drainingInput holds back the end of a client's input until its requests are
// answered. The SDK would cancel them, and leave the outcome of a call unknown.
type drainingInput struct {
	io.Reader
	io.Closer
	user *user
}

func (in drainingInput) Read(p []byte) (int, error) {
	const poll = 50 * time.Millisecond // also lets the last request that was read begin
	n, err := in.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if n > 0 {
		return n, nil
	}
	for deadline := time.Now().Add(drainTime); time.Now().Before(deadline); {
		time.Sleep(poll)
		if in.user.answering.Load() == 0 {
			break
		}
	}
	return 0, err
}
