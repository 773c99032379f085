// Buildsite writes the site to dist/, and a copy to where `go build -tags site` embeds it.
// Run it from the module's root, after `npm ci`.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kubepen/kubepen/server/internal/site/build"
)

func main() {
	options := build.Options{Root: ".", Log: os.Stdout}
	pages := flag.Bool("pages", false, "build only the scripts and pages, with the last build's engine and terminal")
	engine := flag.Bool("engine", false, "build the engine, the scripts and the pages, with the last build's terminal")
	terminal := flag.Bool("terminal", false, "build the terminal, the scripts and the pages, with the last build's engine")
	flag.BoolVar(&options.Brotli, "brotli", false, "also write brotli copies of the scripts and styles, for hosts that can set Content-Encoding")
	flag.Parse()
	options.ReuseEngine, options.ReuseTerminal = (*pages || *terminal) && !*engine, (*pages || *engine) && !*terminal
	if err := run(context.Background(), options); err != nil {
		fmt.Fprintln(os.Stderr, "buildsite:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, options build.Options) error {
	files, err := build.Site(ctx, options)
	if err != nil {
		return err
	}
	for _, folder := range []string{"dist", filepath.Join("server", "internal", "site", "embedded")} {
		if err := files.Replace(folder); err != nil {
			return err
		}
	}
	if err := build.PackageExtras(ctx, options.Root, "dist"); err != nil {
		return err
	}
	// The budget is for the engine that the project ships. A newer Go must still build a working site.
	if _, plain, err := build.PlainEngine(ctx, options.Root); plain || err != nil {
		return err
	}
	// Last, so that a site that is too large is there to be looked into.
	return build.CheckBudget(files, options.Log)
}
