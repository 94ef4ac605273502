// Floor is the least that a client can do: plain net/http, a body that is
// encoded once and only grows, and one JSON decode for each event.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/belay-go/belay/bench/internal/workload"
)

type reply struct{ text, id, name, arguments string }

func main() {
	job := workload.Load()
	var tools [][]byte
	for _, t := range job.Tools {
		tools = append(tools, fmt.Appendf(nil, `{"name":%q,"description":%s,"input_schema":%s}`, t.Name, quote(t.Description), t.InputSchema))
	}
	head := fmt.Appendf(nil, `{"model":%q,"max_tokens":%d,"stream":true,"tools":[%s],"messages":[{"role":"user","content":%q}`,
		workload.Model, workload.MaxOutput, bytes.Join(tools, []byte(",")), job.Prompt)

	job.Each(func() string {
		var turns []byte
		for {
			r := ask(job.URL, head, turns)
			if r.id == "" {
				return r.text
			}
			turns = fmt.Appendf(turns, `,{"role":"assistant","content":[{"type":"text","text":%s},{"type":"tool_use","id":%q,"name":%q,"input":%s}]}`+
				`,{"role":"user","content":[{"type":"tool_result","tool_use_id":%[2]q,"content":%[5]s}]}`,
				quote(r.text), r.id, r.name, r.arguments, quote(job.Result))
		}
	})
}

func quote(s string) []byte { return workload.Must(json.Marshal(s)) }

func ask(url string, head, turns []byte) (r reply) {
	body := io.MultiReader(bytes.NewReader(head), bytes.NewReader(turns), bytes.NewReader([]byte("]}")))
	req := workload.Must(http.NewRequest(http.MethodPost, url+"/v1/messages", body))
	req.ContentLength = int64(len(head) + len(turns) + 2)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Api-Key", workload.Key)
	resp, err := http.DefaultClient.Do(req)
	workload.Check(err)
	defer resp.Body.Close()

	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		var event struct {
			Block struct{ ID, Name string } `json:"content_block"`
			Delta struct {
				Text      string
				Arguments string `json:"partial_json"`
			}
		}
		workload.Check(json.Unmarshal(data, &event))
		r = reply{r.text + event.Delta.Text, r.id + event.Block.ID, r.name + event.Block.Name, r.arguments + event.Delta.Arguments}
	}
	workload.Check(lines.Err())
	return r
}
