// Handshake is the least that a call to a stdio server can take: it starts the
// command in its arguments, initializes, lists the allowed folders and leaves.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"

	"github.com/belay-go/belay/bench/internal/workload"
)

func main() {
	server := exec.Command(os.Args[1], os.Args[2:]...)
	in, out := workload.Must(server.StdinPipe()), bufio.NewReader(workload.Must(server.StdoutPipe()))
	workload.Check(server.Start())
	ask := func(lines string) string {
		workload.Must(fmt.Fprintln(in, lines))
		return workload.Must(out.ReadString('\n'))
	}
	ask(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	fmt.Print(ask(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_allowed_directories","arguments":{}}}`))
	workload.Check(in.Close())
	workload.Check(server.Wait())
}
