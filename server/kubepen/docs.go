package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/check"
	"github.com/kubepen/kubepen/server/internal/reference"
	"github.com/kubepen/kubepen/server/internal/site"
)

func newDocsCommand() *cobra.Command {
	var (
		options reference.Options
		paths   []string
		folder  string
	)
	command := &cobra.Command{
		Use:   "docs [-f PATH]... [--kind KIND]... -o DIR",
		Short: "Write a static API reference, with a live example for each operation",
		Long: `Docs writes a page for each kind: its description, fields, endpoints, parameters and response codes, and an
example of each operation that a reader can edit and run. The site works on any static host, under any path.

With -f alone, it covers every served version of the CRDs in the files. If the files also hold an object of a kind,
the examples use it. With --kind, it covers just the kinds that are named.`,
		Example: `  # A reference for your CRDs, with your own samples in its examples
  kubepen docs -f config/crd -f config/samples -o public/reference

  # Built-in kinds, by name or by group and version
  kubepen docs --kind Deployment --kind core/v1 -o reference`,
		DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 0:
				return fmt.Errorf("got %q: give each file with its own -f, and the folder with -o", args)
			case len(paths)+len(options.Kinds) == 0:
				return errors.New("give CRDs with -f, or name kinds with --kind")
			case folder == "":
				return errors.New("give the folder to write to with -o")
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) (err error) {
			// Compiling schemas makes much garbage and keeps little.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(400)
			}
			if options.Files, err = manifestfiles.Read(paths...); err != nil {
				return err
			}
			pages, err := reference.Build(command.Context(), options)
			if err != nil {
				return err
			}
			for _, warning := range append(manifestfiles.Unpatched(paths...), pages.Warnings...) {
				fmt.Fprintln(command.ErrOrStderr(), "Warning:", warning)
			}
			library, err := site.Open(command.Context(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := pages.Write(folder); err != nil {
				return err
			}
			if err := site.WriteLibrary(library, filepath.Join(folder, reference.ScriptFolder)); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s with %s to %s. Try it with: kubepen serve %s\n",
				check.Count(pages.Kinds, "kind"), check.Count(pages.Examples, "example"), folder, shellWord(folder))
			return nil
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&paths, "filename", "f", nil,
		"read CRDs and sample objects from this `PATH`: a file, a folder, or - for standard input; may be repeated")
	flags.StringSliceVar(&options.Kinds, "kind", nil, "a `KIND` such as Pod or deployments.apps, or a group and version such as core/v1; may be repeated")
	flags.StringVarP(&folder, "output", "o", "", "write the site to this `DIR`")
	flags.StringVar(&options.Title, "title", "API reference", "the `TITLE` of the site")
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = command.MarkFlagDirname("output")
	return command
}
