package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-go/belay/llm"
)

// A transcript is a conversation, encoded. It only grows, so a request that is
// still being sent is safe from the next one.
type transcript struct {
	catalogue *Catalogue
	setting   string // all else that the encoding depends on

	messages []*llm.Message
	encoded  []byte
	history
	album album

	found   []string       // deferred tools, in the order of their first reference
	foundAt map[string]int // the rank of each one's latest reference
	refs    int

	// Where reasoning is bound to its prefix, messages before since are sent
	// without it, and sum covers all that has been encoded.
	since int
	sum   hash.Hash
}

func remembered(req *llm.Request) *transcript {
	if req.Memo == nil {
		return nil
	}
	t, _ := req.Memo.Value.(*transcript)
	return t
}

// Encode encodes the messages that the request's memo does not yet hold.
//
// A turn's Replay.Prefix records the message from which reasoning was being
// sent, and a hash of the bytes that came before the turn. If the latest turn's
// still holds, so do those of all turns since that message. If not, every
// reasoning block so far is left out, and the next turn records that for good.
func (p *Prompt) Encode() {
	latest, since := -1, 0
	if rules := p.format.Rules(); rules.BindsReasoning {
		for i, m := range slices.Backward(p.Req.Messages) {
			if m.Replay != nil && m.Replay.Format == rules.Replay {
				from, _, _ := strings.Cut(m.Replay.Prefix, ":")
				latest = i
				since, _ = strconv.Atoi(from) // a bad number fails the comparison below
				break
			}
		}
	}
	p.transcript = remembered(p.Req)
	if !p.transcript.leadsTo(p, since) {
		p.transcript = nil
		p.restart(since)
	}
	if a := &p.transcript.album; a.extend(&p.format.Rules().Files, p.Req.Messages) {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"one request cannot hold all the images and PDFs of this conversation, so the oldest %d are now sent as notes", a.dropped))
		p.restart(since)
	}
	if latest >= len(p.transcript.messages) {
		p.extend(latest)
		if p.Req.Messages[latest].Replay.Prefix != p.prefix() {
			p.restart(len(p.Req.Messages))
		}
	}
	p.extend(len(p.Req.Messages))
}

// DropReasoning encodes the conversation again with no reasoning, and reports
// whether that changed it.
func (p *Prompt) DropReasoning() bool {
	if !p.format.Rules().BindsReasoning {
		return false
	}
	before := len(p.transcript.encoded)
	p.restart(len(p.Req.Messages))
	p.extend(len(p.Req.Messages))
	return len(p.transcript.encoded) != before
}

func (t *transcript) leadsTo(p *Prompt, since int) bool {
	return t != nil && t.catalogue == p.Catalogue && t.since == since && t.setting == p.setting() && !t.open.any() &&
		len(t.messages) <= len(p.Req.Messages) && slices.Equal(t.messages, p.Req.Messages[:len(t.messages)])
}

func (p *Prompt) setting() string {
	if p.format.Rules().BindsReasoning {
		return string(p.hosted) + p.Instructions
	}
	var labels []string // without the entries, which may hold credentials
	for _, h := range p.Req.Hosted {
		labels = append(labels, h.Label)
	}
	return strings.Join(labels, "\n")
}

// restart forgets what has been encoded.
func (p *Prompt) restart(since int) {
	t := &transcript{catalogue: p.Catalogue, setting: p.setting(), since: since, foundAt: map[string]int{}}
	t.ids = map[string]bool{}
	if p.transcript != nil {
		t.album = p.transcript.album
	}
	if p.format.Rules().BindsReasoning {
		t.sum = sha256.New()
		t.sum.Write(p.Catalogue.visible[:])
		t.sum.Write([]byte(t.setting))
	}
	p.transcript = t
	if p.Req.Memo != nil {
		p.Req.Memo.Value = t
	}
}

// extend encodes the messages before end.
func (p *Prompt) extend(end int) {
	t := p.transcript
	for i := len(t.messages); i < end; i++ {
		for _, turn := range t.repair(p, i) {
			turn.DropReasoning = i < t.since
			for _, entry := range p.format.Encode(p, turn) {
				data := marshal(entry)
				t.encoded = appendItem(t.encoded, data)
				t.hash(data)
			}
			for _, r := range turn.Results {
				t.refer(r.References)
			}
		}
		t.messages = append(t.messages, p.Req.Messages[i])
	}
}

func (t *transcript) refer(names []string) {
	for i, name := range names {
		if t.foundAt[name] == 0 {
			t.found = append(t.found, name)
		}
		t.foundAt[name] = t.refs + len(names) - i // a search lists its best match first
		t.hash(t.catalogue.deferred[name])
	}
	t.refs += len(names)
}

func (t *transcript) hash(data []byte) {
	if t.sum != nil {
		t.sum.Write(data)
	}
}

// prefix returns the Replay.Prefix of a turn that follows what is encoded.
func (p *Prompt) prefix() string {
	t := p.transcript
	if t.sum == nil {
		return ""
	}
	return strconv.Itoa(t.since) + ":" + hex.EncodeToString(t.sum.Sum(nil)[:16])
}
