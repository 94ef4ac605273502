package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
)

// State is the fold of a session's entries.
type State struct {
	Len     int // entries so far
	Owner   string
	Client  bool   // an MCP client makes its calls, and it has no conversation
	Prompt  string // the first one
	Model   string // of the main agent's latest turn
	Created int64
	Updated int64
	End     *Entry // the latest entry, if that ended a run
	Running bool   // a run wrote the latest entry, and has not ended
	Settled int    // the position of the latest prompt, or end of a run that was not interrupted

	Usage llm.Usage // of the whole session
	Cost  llm.Cost
	Spent Spending // on the latest prompt

	Main      *Thread
	Notes     map[string]json.RawMessage
	Calls     []*Call // all of them, in the order that they were made
	Decisions []*Decided
	Dropped   []*Call // approved, and overtaken by a message that the model has yet to answer

	// ProviderCalls are the calls that providers made themselves, and reported in a turn.
	ProviderCalls []*Call

	// Masked says that the model has been shown a mask in place of a credential.
	Masked bool

	// History is what the session has read, for the guard. Sub-agents share it,
	// since prompts, answers and notes pass between them.
	History policy.History

	threads     []*Thread     // Main, then those whose task has no result yet
	nested      map[int]*Call // the unanswered calls that no turn made, by position
	pieces      []*Entry      // that were read, and wait for their entry
	clientCalls int
	messageIDs  map[string]bool
	asks        map[int]*Ask
	grants      map[definition]*Grant
}

// Spending is what counts toward the limits of one prompt, through its pauses and crashes.
type Spending struct {
	Turns int
	USD   float64
}

var (
	errDamaged = errors.New("does not fit the entries before it; the journal is damaged")
	errUnknown = errors.New("was written by a newer belay; upgrade to open this session")
)

// NewState returns the state of an empty journal.
func NewState() *State {
	main := &Thread{}
	return &State{
		Cost:       llm.Cost{Known: true},
		Main:       main,
		Notes:      map[string]json.RawMessage{},
		threads:    []*Thread{main},
		messageIDs: map[string]bool{},
		nested:     map[int]*Call{},
		asks:       map[int]*Ask{},
		grants:     map[definition]*Grant{},
	}
}

// Title returns the start of the first prompt.
func (s *State) Title() string {
	const titleChars = 200
	return stored.FirstChars(s.Prompt, titleChars)
}

// Threads returns the main thread, and those of the tasks that have no result yet.
func (s *State) Threads() []*Thread { return s.threads }

// Apply adds e to the state. After an error the state must not be used.
func (s *State) Apply(e *Entry) error {
	s.Len += e.Pieces + 1
	s.Created = cmp.Or(s.Created, e.Time)
	s.Updated = e.Time
	err := s.apply(e)
	if err == nil || e.Optional && errors.Is(err, errUnknown) {
		return nil
	}
	return fmt.Errorf("%q (format %d) %w", e.Kind, e.Version, err)
}

func (s *State) apply(e *Entry) error {
	if e.Version > Version {
		return errUnknown
	}
	var err error
	switch e.Kind {
	case KindSession:
		s.applySession(e)
	case KindNote:
		s.applyNote(e)
	case KindNested:
		s.addBill(cmp.Or(s.thread(e.Thread), s.Main), e.Bill)
	case KindEnd:
		s.applyEnd(e)
	case KindFork:
		err = s.applyFork()
	case KindHistory, KindUser, KindRetract, KindFollowUp, KindTools, KindRequest, KindTurn, KindSummary, KindSpent:
		err = s.applyToThread(e)
	case KindQueued:
		err = s.addQueued(e)
	case KindAside:
		err = s.addAside(e)
	case KindCall:
		err = s.addNestedCall(e)
	case KindAsk, KindWithdraw, KindStart, KindUnsent, KindTask, KindResult:
		err = s.applyToCall(e)
	case KindDecision:
		err = s.applyDecision(e)
	default:
		return errUnknown
	}
	if err != nil {
		return err
	}
	if e.Version < 1 || (e.Kind == KindSession) != (s.Len == 1) {
		return errDamaged
	}
	s.Masked = s.Masked || e.Masked
	if e.Message != nil && e.Key != "" {
		s.messageIDs[e.Key] = true
	}
	s.Main.releaseHeld()
	s.trackRun(e)
	return nil
}

// trackRun notes whether the session is at rest.
func (s *State) trackRun(e *Entry) {
	if e.Kind == KindUser || e.Kind == KindEnd && e.Status != "interrupted" {
		s.Settled = s.Len
	}
	switch e.Kind {
	case KindNote, KindFork:
	case KindEnd:
		s.End = e
		s.Running = false
	case KindSession, KindHistory, KindUser, KindDecision, KindWithdraw:
		s.End = nil
		s.Running = false
	default:
		s.End = nil
		s.Running = true
	}
}

// ErrClientSession says that a model cannot go on with a session.
var ErrClientSession = errors.New("it holds a client's calls and no conversation")

func (s *State) applySession(e *Entry) {
	s.Owner = e.Owner
	if e.Source != SourceClient {
		return
	}
	s.Client = true
	s.Prompt = e.Text
	s.readClient(e.Key)
}

func (s *State) applyNote(e *Entry) {
	if e.Value == nil {
		delete(s.Notes, e.Key)
		return
	}
	s.Notes[e.Key] = e.Value
}

func (s *State) applyEnd(e *Entry) {
	// In format 1, every run had its limits anew.
	if e.Cause == CauseMaxTurns || e.Version == 1 && e.Status == "limit" {
		s.Spent.Turns = 0
	}
	if e.Cause == CauseRefused {
		s.Main.submitted.refused = true
		return
	}
	s.acceptSubmitted()
}

func (s *State) thread(id int) *Thread {
	at := slices.IndexFunc(s.threads, func(t *Thread) bool { return t.ID == id })
	if at < 0 {
		return nil
	}
	return s.threads[at]
}

func (s *State) applyToThread(e *Entry) error {
	t := s.thread(e.Thread)
	if t == nil {
		return errDamaged
	}
	switch e.Kind {
	case KindHistory, KindUser:
		return s.addInput(t, e)
	case KindRetract:
		s.retractSubmitted()
		return nil
	}

	s.acceptSubmitted()
	switch e.Kind {
	case KindFollowUp:
		return t.addFollowUp(e)
	case KindTools:
		t.setTools(e)
	case KindRequest:
		t.Request = e.Bill
		t.Hold = e.Key
	case KindSpent:
		t.Request = nil
		s.addBill(t, e.Bill)
		if e.Text != "" {
			t.Partial = e.Text
			t.replies++
		}
	case KindSummary:
		t.Request = nil
		s.addBill(t, e.Bill)
		return t.summarize(e)
	case KindTurn:
		return s.addTurn(t, e)
	}
	return nil
}

func (s *State) addTurn(t *Thread, e *Entry) error {
	if err := t.addTurn(e); err != nil {
		return err
	}
	t.Request = nil
	s.addBill(t, e.Bill)
	s.Spent.Turns++
	s.Calls = append(s.Calls, t.Calls...)
	s.readAnswered()
	s.readHosted(e.Message)
	s.addProviderCalls(e)
	if t == s.Main {
		s.Model = cmp.Or(e.Model, s.Model)
		s.Dropped = nil
	}
	return nil
}

func (s *State) addBill(t *Thread, bill *Bill) {
	if bill == nil {
		return
	}
	cost := bill.Cost
	cost.Estimated = bill.Estimated
	s.Usage = s.Usage.Add(bill.Usage)
	s.Cost = s.Cost.Add(cost)
	usd := max(cost.USD, bill.Assumed)
	s.Spent.USD += usd
	t.Spent += usd
}
