// Package inbox carries messages and stops to whichever process holds a
// session's lease. The holder moves each message into the journal before it
// removes the post, and knows a repeat by its id, so a crash loses and doubles none.
package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/llm"
)

// maxMessages bounds the messages that wait for one session's next step.
const maxMessages = 32

// ErrFull is the error of a message for which an inbox has no room.
var ErrFull = errors.New("too many messages are waiting")

// A Box is the part of a store that keeps posts. See agent.Inbox.
type Box interface {
	Post(ctx context.Context, session, key string, data []byte, limit int) error
	Posts(ctx context.Context, session string) ([][]byte, error)
	RemovePost(ctx context.Context, session, key string) error
	Posted(ctx context.Context) ([]string, error)
}

// A Post is a message, or else a request to stop.
type Post struct {
	Owner   string       `json:"owner,omitempty"`
	ID      string       `json:"id,omitempty"`
	Message *llm.Message `json:"message,omitempty"`
	Masked  bool         `json:"masked,omitempty"`

	Untrusted bool `json:"untrusted,omitempty"` // the user did not write the message

	// Schema is for the answer, if the message finds the session at rest.
	Schema json.RawMessage `json:"schema,omitempty"`

	// Entries is the journal's length when the stop was asked for.
	Entries int `json:"entries,omitempty"`
}

func (p *Post) key() string {
	if p.Message == nil {
		return "stop/" + strconv.Itoa(p.Entries)
	}
	return "message/" + p.ID
}

// Live reports whether the post still means something. A stop is only for the
// work that was under way, and a session's id may have passed to another owner.
func (p *Post) Live(s *journal.State) bool {
	switch {
	case p.Owner != s.Owner:
		return false
	case p.Message == nil:
		return p.Entries >= s.Settled
	}
	return !s.HasMessage(p.ID)
}

// Send stores the post, unless the same one is there. There is always room for a stop.
func Send(ctx context.Context, box Box, session string, p *Post) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	limit := maxMessages
	if p.Message == nil {
		limit = math.MaxInt
	}
	return box.Post(ctx, session, p.key(), data, limit)
}

// Withdraw removes the message with this id, if no run has taken it.
func Withdraw(ctx context.Context, box Box, session, id string) error {
	p := Post{ID: id, Message: new(llm.Message)}
	return box.RemovePost(ctx, session, p.key())
}

// Read returns the session's posts, oldest first. A nil box has none.
func Read(ctx context.Context, box Box, session string) ([]*Post, error) {
	if box == nil {
		return nil, nil
	}
	stored, err := box.Posts(ctx, session)
	if err != nil {
		return nil, err
	}
	posts := make([]*Post, len(stored))
	for i, data := range stored {
		posts[i] = new(Post)
		if err := json.Unmarshal(data, posts[i]); err != nil {
			return nil, fmt.Errorf("the inbox of session %q is damaged: %w", session, err)
		}
	}
	return posts, nil
}
