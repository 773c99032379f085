package main

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/server/internal/check"
	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/site"
	"github.com/kubepen/kubepen/server/internal/terminal"
)

func newCheckCommand() *cobra.Command {
	var (
		options                               check.Options
		selector, setup, cluster, controllers string
		mirrors                               []string
	)
	command := &cobra.Command{
		Use:   "check FILE|DIR...",
		Short: "Verify the live examples in Markdown and HTML pages",
		Long: `Check runs every example of the pages on a cluster with a fixed clock and fixed ids. For each one that no
longer answers as its page states, it prints the file, the line and a diff, and it then exits with status 1.
A manifest that it does not run is listed as skipped, with its line and the cause. In Markdown, the comment
<!-- @skip: REASON --> before a block skips it without showing on the page.

With --shell, the sh, bash, shell and console blocks of a page that uses kubectl or Helm are its steps, and their
output and exit status are compared with the page. They run in a shell of their own, which reaches no file,
variable or network of this machine. Markdown pages with no other example need no --shell.

Where the script tag is in the site's layout and not in the pages, repeat its data attributes with
--selector, --shell, --setup, --cluster and --controllers.`,
		Example: `  # Write each example's answer into its page
  kubepen check --update docs/

  # In CI: fail when a page has gone stale
  kubepen check docs/

  # Run tutorials that apply manifests from the project's site
  kubepen check --mirror https://project.example/examples/=static/examples docs/`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the pages to check, or their folder")
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) error {
			if command.Flags().Changed("selector") {
				options.Selector = &selector
			}
			options.Defaults = example.Attributes{"setup": setup, "cluster": cluster, "controllers": controllers}
			options.GuessShell = !command.Flags().Changed("shell")
			options.Mirrors = map[string]string{}
			for _, mirror := range mirrors {
				if !example.IsMirror(mirror) {
					return fmt.Errorf("--mirror is %q, but must be like https://project.example/examples/=static/examples", mirror)
				}
				prefix, folder, _ := strings.Cut(mirror, "=")
				options.Mirrors[prefix], options.Shell = folder, true
			}
			options.Terminal = sync.OnceValues(func() (*terminal.Program, error) {
				files, err := site.Open(command.Context(), command.ErrOrStderr())
				if err != nil {
					return nil, err
				}
				return terminal.Load(command.Context(), files, command.ErrOrStderr())
			})
			summary, err := check.Run(command.Context(), command.OutOrStdout(), paths, options)
			if err != nil {
				return err
			}
			if summary.Unasked > 0 {
				fmt.Fprintf(command.ErrOrStderr(), "Not run without --shell: %s of commands.\n", check.Count(summary.Unasked, "block"))
			}
			checked := check.Count(summary.Examples, "example") + " in " + check.Count(summary.Pages, "page")
			if summary.Skipped > 0 {
				checked += fmt.Sprintf(", %d skipped", summary.Skipped)
			}
			switch {
			case summary.Problems > 0:
				fmt.Fprintf(command.OutOrStdout(), "FAIL: %s, %s\n", checked, check.Count(summary.Problems, "problem"))
				return exitStatus(1)
			case summary.Examples == 0:
				return errors.New("found no example: wrap a code block in <kubepen-example>, name blocks with --selector, or run commands with --shell")
			}
			fmt.Fprintln(command.OutOrStdout(), "ok:", checked)
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.Update, "update", false, "record the answers in the pages")
	flags.BoolVar(&options.Strict, "strict", false, "fail for a manifest that is skipped without being marked so")
	flags.BoolVarP(&options.Verbose, "verbose", "v", false, "list each example, and the block that its result is compared with")
	flags.StringVar(&selector, "selector", "", "CSS `SELECTOR` of the code blocks that are examples (default in Markdown: http, yaml and json fences)")
	flags.BoolVar(&options.Shell, "shell", false, "run the blocks of commands in pages that use kubectl or Helm (default: only if there is no other example)")
	flags.StringArrayVar(&mirrors, "mirror", nil, "`PREFIX=DIR`: commands read the addresses that start with PREFIX from DIR; implies --shell, and may be repeated")
	flags.StringVar(&setup, "setup", "", "`URLS` of manifests that every cluster starts with")
	flags.StringVar(&cluster, "cluster", "", "`NAME` of the cluster that a page's examples share unless they name another")
	flags.StringVar(&controllers, "controllers", "", "`MODE` of the clusters: none, lifecycle, all or cloud (default all, and cloud for commands)")
	flags.StringVar(&options.Root, "root", ".", "`DIR` that holds the setups and mirrors whose URLs start with /")
	flags.StringVar(&options.Base, "base", "/", "URL `PATH` at which the site serves --root")
	return command
}
