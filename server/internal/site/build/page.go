package build

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tdewolff/minify/v2"
	"github.com/tdewolff/minify/v2/css"
	"github.com/tdewolff/minify/v2/html"
	"github.com/tdewolff/minify/v2/js"
)

// One of these starts the path of every asset that only the playground uses. Those with the second are fetched when
// a reader first opens the terminal.
const playgroundPrefix, playgroundTerminalPrefix = "assets/playground-", TerminalPrefix + "playground-"

// IsForPlayground says whether only the playground uses the asset at this path.
func IsForPlayground(name string) bool {
	return strings.HasPrefix(name, playgroundPrefix) || strings.HasPrefix(name, playgroundTerminalPrefix)
}

// Generator is in the head of the playground's page. It tells that page from a user's own index.html.
const Generator = `<meta name="generator" content="Kubepen playground">`

// sourceLink finds where index.html names a source file, which is then an entry of the bundle.
var sourceLink = regexp.MustCompile(`\b(?:src|href)="(web/[^"]+)"`)

// outputs is the part of esbuild's metafile that says which file came from which.
type outputs map[string]struct {
	EntryPoint string `json:"entryPoint"`
	CSSBundle  string `json:"cssBundle"`
	Imports    []struct {
		Path string `json:"path"`
		Kind string `json:"kind"`
	} `json:"imports"`
}

// bundlePage adds index.html and its assets to the site, and gives the assets' paths.
func (b *bundler) bundlePage() ([]string, error) {
	source, err := os.ReadFile(filepath.Join(b.root, "index.html"))
	if err != nil {
		return nil, err
	}
	page := string(source)
	var entries []string
	for _, link := range sourceLink.FindAllStringSubmatch(page, -1) {
		entries = append(entries, link[1])
	}
	assets, made, err := b.split(entries)
	if err != nil {
		return nil, err
	}

	for _, name := range made.onlyForTerminal(entries) {
		assets.rename(name, strings.Replace(name, playgroundPrefix, playgroundTerminalPrefix, 1))
	}

	head := []string{Generator}
	for _, name := range slices.Sorted(maps.Keys(made)) {
		output := made[name]
		if !slices.Contains(entries, output.EntryPoint) {
			continue
		}
		page = strings.ReplaceAll(page, `"`+output.EntryPoint+`"`, `"assets/`+path.Base(name)+`"`)
		if output.CSSBundle != "" {
			head = append(head, `<link rel="stylesheet" href="assets/`+path.Base(output.CSSBundle)+`">`)
		}
		for _, imported := range output.Imports {
			if imported.Kind == "import-statement" {
				head = append(head, `<link rel="modulepreload" href="assets/`+path.Base(imported.Path)+`">`)
			}
		}
	}
	maps.Copy(b.site, assets)
	b.site["index.html"], err = Minify("index.html", []byte(strings.Replace(page, "</head>", strings.Join(head, "")+"</head>", 1)))
	return slices.Sorted(maps.Keys(assets)), err
}

// onlyForTerminal gives the assets that the entries reach only by a late import from a folder named terminal.
func (made outputs) onlyForTerminal(entries []string) []string {
	reached := map[string]bool{}
	var reach func(name string)
	reach = func(name string) {
		if reached[name] || path.Base(path.Dir(made[name].EntryPoint)) == "terminal" {
			return
		}
		reached[name] = true
		for _, imported := range made[name].Imports {
			reach(imported.Path)
		}
	}
	for name, output := range made {
		if slices.Contains(entries, output.EntryPoint) {
			reach(name)
		}
	}
	var rest []string
	for name := range made {
		if !reached[name] && path.Ext(name) == ".js" {
			rest = append(rest, "assets/"+path.Base(name))
		}
	}
	return rest
}

// rename also mends the imports. The old name has the content's hash, so nothing else can match it.
func (f Files) rename(from, to string) {
	f[to] = f[from]
	delete(f, from)
	for name, content := range f {
		f[name] = bytes.ReplaceAll(content, []byte(path.Base(from)), []byte(path.Base(to)))
	}
}

// split bundles the entries, with a file of its own for what is imported late.
func (b *bundler) split(entries []string) (Files, outputs, error) {
	folder := filepath.Join(b.root, ".cache", "page")
	if err := os.RemoveAll(folder); err != nil {
		return nil, nil, err
	}
	names := playgroundPrefix + "[name]-[hash]"
	_, err := b.esbuild(append(entries, "--format=esm", "--splitting", "--loader:.svg=file", "--loader:.png=file",
		"--entry-names="+names, "--chunk-names="+names, "--asset-names="+names,
		"--outdir="+folder, "--metafile="+folder+".json")...)
	if err != nil {
		return nil, nil, err
	}
	assets, err := Read(os.DirFS(folder))
	if err != nil {
		return nil, nil, err
	}
	for name, content := range assets {
		if assets[name], err = Minify(name, bytes.ReplaceAll(content, []byte(assetsMark), []byte("./"))); err != nil {
			return nil, nil, err
		}
	}
	metafile, err := os.ReadFile(folder + ".json")
	if err != nil {
		return nil, nil, err
	}
	var meta struct {
		Outputs outputs `json:"outputs"`
	}
	err = json.Unmarshal(metafile, &meta)
	return assets, meta.Outputs, err
}

// Minify minifies HTML, CSS or JavaScript by its name's extension, and gives any other file as it is.
func Minify(name string, content []byte) ([]byte, error) {
	mediaType, ok := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript"}[path.Ext(name)]
	if !ok {
		return content, nil
	}
	minifier := minify.New()
	// Styles select on type="text", which is a default value.
	minifier.Add("text/html", &html.Minifier{KeepDefaultAttrVals: true, KeepDocumentTags: true, KeepQuotes: true})
	minifier.AddFunc("text/css", css.Minify)
	// It may otherwise shorten a script with syntax that is newer than the script's target.
	minifier.Add("text/javascript", &js.Minifier{Version: 2019})
	minified, err := minifier.Bytes(mediaType, content)
	if err != nil {
		return nil, fmt.Errorf("minifying %s: %w", name, err)
	}
	return minified, nil
}
