package gateway

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// rawClient returns a function that sends text to a gateway after the handshake, and returns the next line.
func rawClient(t *testing.T, revision string) func(text string) gjson.Result {
	g := start(t, Config{}, newShop(t, "shop", oldRevision).entry)
	near, far := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = g.Serve(t.Context(), far, far)
	}()
	t.Cleanup(func() { <-served })
	replies := bufio.NewReader(near)
	exchange := func(text string) gjson.Result {
		t.Helper()
		must(io.WriteString(near, text+"\n"))(t)
		for {
			reply := gjson.Parse(must(replies.ReadString('\n'))(t))
			if !reply.Get("method").Exists() {
				return reply
			}
		}
	}
	exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + revision + `","capabilities":{},"clientInfo":{"name":"raw"}}}`)
	must(io.WriteString(near, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))(t)
	return exchange
}

const ping = `{"jsonrpc":"2.0","id":"ping","method":"ping"}`

// manyItems is past the limit on keys and values, though none of its lists is long.
var manyItems = `{"jsonrpc":"2.0","id":3,"method":"ping","params":{"_meta":{"a":[` + strings.Repeat("["+strings.Repeat("0,", 999)+"0],", 500) + `0]}}}`

func TestABadLineIsAnsweredAndTheGatewayGoesOn(t *testing.T) {
	t.Parallel()
	exchange := rawClient(t, oldRevision)
	tooLong := `{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"` + strings.Repeat("x", maxRequestBytes) + `"}}`
	for _, c := range []struct{ line, id, code string }{
		{"npm warn deprecated", "null", "-32700"},
		{`{"jsonrpc":"2.0","id":7,"method":"pi`, "null", "-32700"},
		{ping + ping, "null", "-32700"},
		{"\xff\x00", "null", "-32700"},
		{strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), "null", "-32700"},
		{"42", "null", "-32600"},
		{"null", "null", "-32600"},
		{"{}", "null", "-32600"},
		{"[]", "null", "-32600"},
		{"[" + ping + "]", "null", "-32600"},
		{`{"id":"a","method":"ping"}`, `"a"`, "-32600"},
		{`{"jsonrpc":"2.0","id":8,"method":5}`, "8", "-32600"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", "-32600"},
		{tooLong, "9", "-32600"},
		{manyItems, "3", "-32600"},
	} {
		reply := exchange(c.line)
		if reply.Get("id").Raw != c.id || reply.Get("error.code").Raw != c.code {
			t.Errorf("%.60q gave %s, want the id %s and the code %s", c.line, reply, c.id, c.code)
		}
	}
	for _, text := range []string{"\r\n \n" + ping, "\t" + ping + " \r", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}` + "\n" + ping} {
		if reply := exchange(text); reply.Get("id").Str != "ping" || !reply.Get("result").Exists() {
			t.Errorf("%q gave %s", text, reply)
		}
	}
	reply := exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shop__refund"}}`)
	if reply.Get("result.content.0.text").Str != "refunded" {
		t.Errorf("the call gave %s", reply)
	}
}

func TestARevisionWithBatchesKeepsThem(t *testing.T) {
	t.Parallel()
	exchange := rawClient(t, "2025-03-26")
	for _, batch := range []string{"[]", "[1]", "[" + ping + "," + ping + "]"} {
		if reply := exchange(batch); reply.Get("error.code").Int() != -32600 {
			t.Errorf("%s gave %s", batch, reply)
		}
	}
	if reply := exchange("[" + ping + "]"); reply.Get("0.id").Str != "ping" {
		t.Errorf("the batch gave %s", reply)
	}
}
