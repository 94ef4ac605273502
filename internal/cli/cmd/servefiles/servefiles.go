// Package servefiles holds "belay serve-files", the server behind --files.
package servefiles

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/fileserver"
)

// NewCommand returns "belay serve-files".
func NewCommand(f *cmdutil.Factory) *cobra.Command {
	return &cobra.Command{
		Use:   cmdutil.ServeFilesCommand + " DIR",
		Short: "Be the MCP server of --files, on standard input and output",
		Long: `Be the MCP server of --files, on standard input and output. It reads one folder,
and hides dot-files and whatever lies outside, also behind symbolic links.

One call lists 1,000 entries, or reads 64 KiB of text or an image of 5 MiB. A
search stops at 200 matches, 50,000 files or 256 MiB, and skips any file over
8 MiB.`,
		Example: "  belay " + cmdutil.ServeFilesCommand + " ~/notes",
		Hidden:  true,
		Args:    cmdutil.ExactArgs("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runServe(cmd.Context(), args[0], f.Version)
		},
	}
}

func runServe(ctx context.Context, dir, version string) error {
	folder, err := fileserver.Open(dir)
	if err != nil {
		return exit.UsageError(err)
	}
	defer folder.Close()
	return folder.Server(version).Run(ctx, &mcp.StdioTransport{})
}
