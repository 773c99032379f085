package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/site"
)

func newExportCommand() *cobra.Command {
	var paths []string
	command := &cobra.Command{
		Use:   "export DIR [-f PATH]...",
		Short: "Write the playground to a folder, for any static host",
		Long: `Write the playground to DIR. It works on any static host, under any path, with no special headers.

With -f, each visitor's cluster starts with these manifests. They are checked first, and are published with the site.`,
		Example: `  # A playground that knows your CRDs and holds some objects of them
  kubepen export public -f config/crd -f config/samples
  kubepen serve public`,
		DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return fmt.Errorf("got %q: give one folder to write to, and each manifest with -f", args)
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, args []string) error {
			starting, err := manifestfiles.Read(paths...)
			if err != nil {
				return err
			}
			for _, warning := range manifestfiles.Unpatched(paths...) {
				fmt.Fprintln(command.ErrOrStderr(), "Warning:", warning)
			}
			if err := tryManifests(command.Context(), starting, command.ErrOrStderr()); err != nil {
				return err
			}
			files, err := site.Open(command.Context(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := site.Export(files, args[0], starting); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote the playground to %s. Try it with: kubepen serve %s\n",
				args[0], shellWord(args[0]))
			return nil
		},
	}
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil,
		"start with the manifests at this `PATH`: a file, a folder, or - for standard input; may be repeated")
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
	return command
}

// tryManifests shows the author a fault that every visitor would meet otherwise.
func tryManifests(ctx context.Context, files []manifestfiles.File, warnings io.Writer) error {
	cluster, err := core.New(core.Options{Controllers: core.ModeAll})
	if err != nil {
		return err
	}
	defer cluster.Close()
	result, err := manifestfiles.Apply(ctx, cluster, "", files)
	for _, warning := range result.Warnings {
		fmt.Fprintln(warnings, "Warning:", warning)
	}
	for _, object := range result.Objects {
		if object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" {
			fmt.Fprintf(warnings, "Warning: every visitor can read the Secret %q\n", object.GetName())
		}
	}
	return err
}
