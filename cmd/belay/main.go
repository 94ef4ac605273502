package main

import (
	"os"

	"github.com/belay-go/belay/internal/cli"
)

func main() { os.Exit(cli.Main()) }
