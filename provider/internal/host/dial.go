package host

import (
	"context"
	"net"
	"sync"
	"time"
)

// maxAnswerWait bounds how long a failed write waits for the reader.
const maxAnswerWait = time.Second

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	readEnded := make(chan struct{})
	return &patientConn{Conn: conn, readEnded: readEnded, endRead: sync.OnceFunc(func() { close(readEnded) })}, nil
}

// A patientConn reports a failed write only once its reader has had its turn.
//
// A host may answer a large request with a 401, 413 or 429, and hang up without
// reading the rest. net/http returns whichever it meets first, that answer or the
// broken pipe.
type patientConn struct {
	net.Conn
	readEnded <-chan struct{}
	endRead   func()
}

func (c *patientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.endRead()
	}
	return n, err
}

func (c *patientConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.readEnded:
		case <-time.After(maxAnswerWait):
		}
	}
	return n, err
}

func (c *patientConn) Close() error {
	c.endRead()
	return c.Conn.Close()
}
