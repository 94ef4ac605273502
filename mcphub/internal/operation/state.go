package operation

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/mcphub/internal/elicit"
	"github.com/belay-go/belay/tool"
)

// A State is how far a request has come. It is the State of a pause, so
// that any process can carry on, and journals keep it.
type State struct {
	Requests     map[string]inputRequest    `json:"requests,omitempty"`
	Answers      map[string]json.RawMessage `json:"answers,omitempty"`
	Asking       *string                    `json:"asking,omitempty"` // the request that the pause is for
	RequestState *string                    `json:"requestState,omitempty"`

	// Visits marks URLs that a 2025-11-25 server wants visited before it takes the
	// request. It is not sent the answers.
	Visits bool `json:"visits,omitempty"`

	Task      string   `json:"task,omitempty"`
	OldTask   bool     `json:"oldTask,omitempty"` // a task of revision 2025-11-25
	Delivered []string `json:"settled,omitempty"` // the task's requests whose answers it has
}

// An inputRequest is a server's request inside a result.
type inputRequest struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

func inputRequests(object gjson.Result) (map[string]inputRequest, error) {
	data := []byte(object.Raw)
	if err := schema.CheckShape(data, len(data), schema.MaxListItems); err != nil { // the session has checked the depth
		return nil, err
	}
	requests := map[string]inputRequest{}
	for key, value := range object.Map() {
		requests[key] = inputRequest{Method: value.Get("method").Str, Params: json.RawMessage(value.Get("params").Raw)}
	}
	return requests, nil
}

// Resume returns the state that an answer continues, or a new one.
func Resume(answer *tool.Answer) (*State, error) {
	state := new(State)
	if answer == nil {
		return state, nil
	}
	if len(answer.State) > 0 && json.Unmarshal(answer.State, state) != nil {
		return nil, errors.New("the state of the paused call is damaged")
	}
	if answer.Declined && (state.Asking == nil || state.Visits) {
		err := errors.New("the user declined, so the call was not continued")
		if state.Task != "" {
			err = UnknownOutcome(err)
		}
		return nil, err
	}
	if state.Asking == nil {
		return state, nil // after a sign-in
	}
	question, err := elicit.Question(state.Requests[*state.Asking].Params)
	if err != nil {
		return nil, err
	}
	result, err := elicit.Result(question, *answer)
	if err != nil {
		return nil, err
	}
	state.answer(*state.Asking, result)
	return state, nil
}

// answer records the result for one of the server's requests.
func (s *State) answer(key string, result map[string]any) {
	if s.Answers == nil {
		s.Answers = map[string]json.RawMessage{}
	}
	s.Answers[key], _ = json.Marshal(result) // it holds only strings and valid JSON
	s.Asking = nil
}

// Cancel answers the question of a pause with "cancel". It reports false if the
// server would not be told, and so would only ask again.
func (s *State) Cancel() bool {
	if s.Visits {
		return false
	}
	s.answer(*s.Asking, elicit.Cancel())
	return true
}

// Pause returns p with s as its state.
func (s *State) Pause(p *tool.Pause) error {
	p.State, _ = json.Marshal(s) // it holds only strings and valid JSON
	return p
}

// params returns what the state adds to the request.
func (s *State) params() map[string]any {
	params := map[string]any{}
	if s.RequestState != nil {
		params["requestState"] = *s.RequestState
	}
	if s.Answers != nil && !s.Visits {
		params["inputResponses"] = s.Answers
	}
	return params
}
