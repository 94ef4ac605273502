package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/gateway/internal/calls"
	"github.com/belay-go/belay/gateway/internal/message"
	"github.com/belay-go/belay/gateway/internal/offer"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/tool"
)

// An outcome is what a call has come to: its reply, or a question for a stateless client.
type outcome struct {
	gate.Reply
	question *message.Result
}

func (x *exchange) callTool(params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	u := x.user
	o, err := x.offerFor(params)
	if err != nil {
		return nil, err
	}
	request, wrapped := o.Call(params.Name, params.Arguments)
	call := &calls.Call{Admitted: gate.Admit(u.masker, request, o.Tools), Tools: o.Tools, Cap: u.cap}
	out, err := x.do(o, call)
	switch {
	case err != nil:
		return nil, err
	case out.question != nil:
		return out.question, nil
	case call.Tool == nil && wrapped:
		return x.first.revision.ToolResult(journal.Failure(unknownTool(o, request.Name))), nil
	case call.Tool == nil:
		return nil, invalidParams(unknownTool(o, request.Name))
	case passedOn(out.Cause) != nil:
		return nil, out.Cause
	}
	u.routes.noteLinks(call.Tool.Spec.Server, out.Result.Raw)
	out.Result.Raw = u.masker.JSON(out.Result.Raw) // its hub knows only its own credentials
	return x.first.revision.ToolResult(out.Result), nil
}

// offerFor returns the offer once it has the called tool, or no server that is still starting could.
func (x *exchange) offerFor(params *mcp.CallToolParamsRaw) (*offer.Offer, error) {
	o, err := x.user.offer(x.ctx, noPatience)
	if err != nil {
		return nil, err
	}
	if request, _ := o.Call(params.Name, params.Arguments); o.HasServerTool(request.Name) {
		return o, nil
	}
	for {
		o, err := x.user.offer(x.ctx, listPatience)
		if err != nil {
			return nil, err
		}
		request, _ := o.Call(params.Name, params.Arguments)
		if !o.MayCome(request.Name) {
			return o, nil
		}
		select {
		case <-x.ctx.Done():
			return nil, x.ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// withheldText, like pendingText, names no command.
const withheldText = "The tool %.200q is withheld: it is new or has changed since the server %q was pinned. " +
	"Tell the user so. It is offered once they have reviewed the change."

// unknownTool says why name is not among the tools.
func unknownTool(o *offer.Offer, name string) string {
	text := fmt.Sprintf("Unknown tool %.200q", name)
	for _, s := range o.Servers {
		if slices.Contains(s.Withheld, name) {
			return fmt.Sprintf(withheldText, name, s.Name)
		}
		if outage := o.Tools.Outage(s.Name); outage != nil && strings.HasPrefix(name, s.Prefix) {
			return fmt.Sprintf("The tool %.200q is not available now: %v", name, outage)
		}
	}
	if near := toolname.Near(name, o.Tools.Names()); len(near) > 0 {
		text += "; similar names are " + strings.Join(near, ", ")
	}
	return text
}

// do takes a call through the gate.
func (x *exchange) do(o *offer.Offer, call *calls.Call) (outcome, error) {
	client := x.first.client.calls
	if o.HasPrivate {
		if err := client.RecallPrivate(x.ctx); err != nil {
			return outcome{}, err
		}
	}
	isScript := call.Tool != nil && call.Tool.Binding.Resumable
	ctx := relay.NewContext(x.ctx, x.caller(!isScript))
	reply, err := client.Do(ctx, call)
	if errors.Is(err, calls.ErrAsks) {
		call.Identity = o.Identity(call.Tool)
		return x.doHeld(ctx, call)
	}
	if err == nil && message.NeedsInput(reply.Result.Raw) {
		return outcome{question: x.serverQuestion(reply.Result.Raw)}, nil
	}
	return outcome{Reply: reply}, err
}

// serverQuestion returns a server's own result of the type input_required.
func (x *exchange) serverQuestion(raw json.RawMessage) *message.Result {
	res := x.first.revision.Parse(x.user.masker.JSON(raw))
	if state := gjson.GetBytes(raw, "requestState").Str; strings.HasPrefix(state, ownState) {
		res.Set("requestState", serverState+state)
	}
	return res
}

// A clientSet is a tool set whose calls are a client's. The client sees their
// progress, and answers their questions.
type clientSet struct{ tool.Set }

func (s clientSet) Call(ctx context.Context, call *tool.Call) (*tool.Result, error) {
	const maxQuestions = 32
	x := ctx.Value(exchangeKey{}).(*exchange)
	journaled := gate.FromContext(ctx).Call()
	call.Answer = nil            // what the journal has is for the gateway, not for the tool
	if journaled.Parent == nil { // the calls of a script would each count from zero
		call.Progress = x.report
	}
	for range maxQuestions {
		res, err := s.Set.Call(ctx, call)
		pause, paused := errors.AsType[*tool.Pause](err)
		switch {
		case err == nil && res != nil && journaled.Approved() && message.NeedsInput(res.Raw):
			// The call is not over, so the yes holds for the request that brings the answer.
			return nil, &tool.Pause{Kind: tool.PauseInput, Message: "The server has asked the client a question", State: res.Raw}
		case !paused:
			return res, err
		case pause.Kind == tool.PauseLogin:
			return nil, fmt.Errorf("%w: %s", tool.ErrNotSent, pause.Message)
		}
		call.Answer, err = x.answer(ctx, pause)
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the tool was given up on after asking for input %d times", maxQuestions)
}

// answer puts a Go tool's question to the client.
func (x *exchange) answer(ctx context.Context, pause *tool.Pause) (*tool.Answer, error) {
	params := &mcp.ElicitParams{Mode: "form", Message: pause.Message, RequestedSchema: pause.Schema}
	inWords := pause.URL == "" && pause.Schema == nil
	if inWords {
		params.RequestedSchema = json.RawMessage(`{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}`)
	}
	if pause.URL != "" {
		params = &mcp.ElicitParams{Mode: "url", Message: pause.Message, URL: pause.URL}
	}
	raw, err := json.Marshal(params)
	if err == nil {
		raw, err = x.ask(ctx, relay.Elicit, x.user.masker.JSON(raw))
	}
	if err != nil {
		return nil, err
	}
	result := gjson.ParseBytes(raw)
	answer := &tool.Answer{State: pause.State, Declined: result.Get("action").Str != "accept", Text: cmp.Or(result.Get("content").Raw, "{}")}
	if inWords || answer.Declined {
		answer.Text = result.Get("content.answer").Str
	}
	return answer, nil
}
