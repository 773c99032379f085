// Package static serves a folder of files as a good static host would. It has no API: in a browser the service
// worker answers that.
package static

import (
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// hashedName matches the files that the site build names after their content.
var hashedName = regexp.MustCompile(`(^|/)assets/[^/]+-[A-Z2-7]{8}\.(js|css|json|svg|wasm)(\.gz|\.br|\.xz)?$`)

// mediaTypes are those on which the site depends. For others the system's own table serves, whatever it says.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".mjs":  "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
	".wasm": "application/wasm",
	".gz":   "application/gzip",
	".br":   "application/octet-stream",
	".xz":   "application/x-xz",
	".yaml": "application/yaml",
	".yml":  "application/yaml",
}

// Handler serves the files under a base path, which begins and ends with a slash. It lists no folder, and serves
// no hidden file.
func Handler(files fs.FS, base string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "This server has only static files.", http.StatusMethodNotAllowed)
			return
		}
		name, inside := strings.CutPrefix(r.URL.Path, base)
		if !inside && (r.URL.Path == "/" || r.URL.Path+"/" == base) {
			redirect(w, r, base)
			return
		}
		if name == "" || strings.HasSuffix(name, "/") {
			name += "index.html"
		}
		switch {
		case !inside || !fs.ValidPath(name) || strings.Contains("/"+name, "/.") || strings.Contains(name, `\`):
			notFound(w)
		case isFile(files, name):
			serveFile(w, r, files, name)
		case isFile(files, name+"/index.html"):
			redirect(w, r, r.URL.Path+"/")
		default:
			notFound(w)
		}
	})
}

func redirect(w http.ResponseWriter, r *http.Request, to string) {
	http.Redirect(w, r, (&url.URL{Path: to, RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
}

func notFound(w http.ResponseWriter) {
	http.Error(w, "There is no such file. For a Kubernetes API, use fetch in the playground, or run `kubepen api`.",
		http.StatusNotFound)
}

func isFile(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

func serveFile(w http.ResponseWriter, r *http.Request, files fs.FS, name string) {
	sent, encoding := name, ""
	switch {
	case accepts(r, "br") && isCopy(files, name+".br", name):
		sent, encoding = name+".br", "br"
	case accepts(r, "gzip") && isCopy(files, name+".gz", name):
		sent, encoding = name+".gz", "gzip"
	}
	file, err := files.Open(sent)
	if err != nil {
		notFound(w)
		return
	}
	defer file.Close()

	header := w.Header()
	header.Set("Content-Type", mediaType(name))
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-cache")
	if hashedName.MatchString(name) {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if encoding != "" {
		header.Set("Content-Encoding", encoding)
	}
	// With no time, ServeContent never answers 304: a time in whole seconds would hide a quick rebuild.
	http.ServeContent(w, r, name, time.Time{}, file.(io.ReadSeeker))
}

// isCopy passes over a compressed copy that is clearly older than its original, which someone must have edited since.
func isCopy(files fs.FS, compressed, original string) bool {
	copyInfo, err := fs.Stat(files, compressed)
	if err != nil || !copyInfo.Mode().IsRegular() {
		return false
	}
	originalInfo, err := fs.Stat(files, original)
	return err == nil && originalInfo.ModTime().Sub(copyInfo.ModTime()) < 5*time.Second
}

func mediaType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if known, ok := mediaTypes[extension]; ok {
		return known
	}
	if system := mime.TypeByExtension(extension); system != "" {
		return system
	}
	return "application/octet-stream"
}

func accepts(r *http.Request, encoding string) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, parameters, err := mime.ParseMediaType(offer); err == nil && name == encoding {
			quality, err := strconv.ParseFloat(parameters["q"], 64)
			return err != nil || quality > 0
		}
	}
	return false
}
