package mcphub

import (
	"context"
	"encoding/json"

	"github.com/belay-go/belay/mcphub/internal/operation"
	"github.com/belay-go/belay/tool"
)

func (u *upstream) answerRequest(ctx context.Context, method string, params json.RawMessage) (map[string]any, error) {
	return u.operationServer().Answer(ctx, u.callers.For(ctx), method, params)
}

const nobodyToAsk = "it asked a question, and was told that it was cancelled, since there is nobody to ask"

func (u *upstream) askPerson(ctx context.Context, question *tool.Pause) (tool.Answer, error) {
	if ask := u.pool.cfg.Elicit; ask != nil {
		return ask(ctx, u.server.Name, question)
	}
	u.log.Warn("a server's question is cancelled: there is nobody to ask", "question", u.mask.Text(question.Message))
	u.unanswered.Store(true)
	u.pool.version.Add(1)
	return tool.Answer{}, operation.ErrNobodyToAsk
}

// request makes a request that cannot pause. Its questions go to Config.Elicit.
func (u *upstream) request(ctx context.Context, method string, params map[string]any) (json.RawMessage, error) {
	return u.newOperation(new(operation.State), nil, fixed(method, params)).RunAsking(ctx)
}
