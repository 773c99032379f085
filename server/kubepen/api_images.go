package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
)

var imageHandlerPattern = regexp.MustCompile(`^([^=\s]+)=(https?://[^?#]+)$`)

// imageHandlers returns, for each --image-handler, a handler that passes its requests on to the URL.
func imageHandlers(flags []string) (map[string]http.Handler, error) {
	handlers := map[string]http.Handler{}
	for _, flag := range flags {
		parts := append(imageHandlerPattern.FindStringSubmatch(flag), "", "", "")
		address, err := url.Parse(parts[2])
		if err != nil || address.Hostname() == "" {
			return nil, fmt.Errorf("--image-handler is %q, and must be IMAGE=URL, as in nginx=http://localhost:8080", flag)
		}
		if handlers[parts[1]] != nil {
			return nil, fmt.Errorf("--image-handler names %s twice", parts[1])
		}
		relay := httputil.NewSingleHostReverseProxy(address)
		relay.FlushInterval = -1
		relay.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("--image-handler %s: %v", flag, err), http.StatusBadGateway)
		}
		handlers[parts[1]] = relay
	}
	return handlers, nil
}
