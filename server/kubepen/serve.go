package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/server/internal/site"
	"github.com/kubepen/kubepen/server/internal/static"
)

func newServeCommand() *cobra.Command {
	var listen, base string
	command := &cobra.Command{
		Use:   "serve [flags] [DIR]",
		Short: "Serve the playground, or a folder of static files",
		Long: `Serve the playground, or the files of DIR. This server never answers an API path: the cluster runs in
the browser. For a cluster on a port, use "kubepen api".`,
		Example: `  # The playground, at http://127.0.0.1:8080/
  kubepen serve

  # An exported site, under the path at which it will be published
  kubepen serve --base /project/ public`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.MaximumNArgs(1),
		ValidArgsFunction:     cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, args []string) error {
			if strings.ContainsAny(base, `?#\`) || strings.Contains(base, "://") {
				return fmt.Errorf("--base is %q, and must be a path such as /project/", base)
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			files, err := filesToServe(ctx, args, command.ErrOrStderr())
			if err != nil {
				return err
			}
			return serveFiles(ctx, command, files, listen, strings.TrimSuffix(path.Join("/", base), "/")+"/")
		},
	}
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:8080", "listen on this `ADDR`; port 0 takes a free one")
	command.Flags().StringVar(&base, "base", "/", "serve the files under this `PATH`")
	return command
}

func filesToServe(ctx context.Context, folders []string, progress io.Writer) (fs.FS, error) {
	if len(folders) == 0 {
		return site.Open(ctx, progress)
	}
	// Unlike os.DirFS, a root follows no link out of its folder.
	root, err := os.OpenRoot(folders[0])
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { root.Close() })
	return root.FS(), nil
}

func serveFiles(ctx context.Context, command *cobra.Command, files fs.FS, listen, base string) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w\nGive another address with --listen, such as 127.0.0.1:0 for a free port", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		fmt.Fprintln(command.ErrOrStderr(),
			"Over plain http, browsers run service workers only on localhost: from another machine, the cluster is not kept.")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	fmt.Fprintln(command.OutOrStdout(), "Serving at", &url.URL{Scheme: "http", Host: address.String(), Path: base})

	server := &http.Server{Handler: static.Handler(files, base), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
