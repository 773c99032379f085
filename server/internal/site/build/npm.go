package build

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// viteEntry is the entry for a bundler's development mode. Vite's dev server moves a package's .js entry into its cache,
// where the assets are not, and serves any other from where it lies.
const viteEntry = `export * from "../kubepen.js";` + "\n"

// ownURL stands for import.meta.url in the CommonJS copy of kubepen.js, which Jest loads.
const ownURL = `"use strict";const kubepenURL = require("node:url").pathToFileURL(require.resolve("../kubepen.js")).href;`

// PackageExtras adds to a built site's folder what only the npm package needs: its command, its other entries, its
// type declarations, and the copies of the programs that Node unpacks.
func PackageExtras(ctx context.Context, root, site string) error {
	root, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	folder := filepath.Join(site, "npm")
	b := bundler{ctx: ctx, root: root}
	command, err := b.esbuild("web/hosts/node/copy-worker.ts", "--format=esm", "--banner:js=#!/usr/bin/env node")
	if err != nil {
		return err
	}
	commonJS, err := b.esbuild("./"+filepath.Join(site, "kubepen.js"), "--format=cjs", "--define:import.meta.url=kubepenURL", "--banner:js="+ownURL)
	if err != nil {
		return err
	}
	if _, err := Run(ctx, root, nil, npmProgram(root, "tsc"), "-p", "web/hosts/tsconfig.package.json", "--outDir", folder); err != nil {
		return err
	}
	// TypeScript tells a declaration's kind of module from the package.json above it.
	if err := os.CopyFS(filepath.Join(folder, "commonjs"), os.DirFS(filepath.Join(folder, "hosts"))); err != nil {
		return err
	}
	err = Files{
		"kubepen-sw.js":         command,
		"kubepen.cjs":           commonJS,
		"unbundled.jsx":         []byte(viteEntry),
		"commonjs/package.json": []byte(`{"type": "commonjs"}` + "\n"),
	}.Write(folder)
	if err != nil {
		return err
	}
	if err := addNodeCopies(ctx, root, site); err != nil {
		return err
	}
	// npm links the command of a package in a folder as it is.
	return os.Chmod(filepath.Join(folder, "kubepen-sw.js"), 0o755)
}

// addNodeCopies adds each program as brotli too. Node unpacks that natively, which starts each cluster most of a second sooner.
func addNodeCopies(ctx context.Context, root, site string) error {
	for _, name := range []string{"engine", "terminal"} {
		file := programFile(root, name)
		wasm, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		packed, err := compressOnce(ctx, root, quickBrotliScript, filepath.Dir(file), ".br", wasm)
		if err != nil {
			return err
		}
		assets, _ := fs.Glob(os.DirFS(filepath.Join(site, "assets")), name+"-*.wasm.xz") // The pattern is well formed.
		for _, asset := range assets {
			if err := os.WriteFile(filepath.Join(site, "npm", strings.TrimSuffix(asset, ".xz")+".br"), packed, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}
