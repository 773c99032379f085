//go:build js && wasm

package main

import (
	"encoding/base64"
	"io"
	"maps"
	"net/http"
)

// imageHandlers pass requests to the host's functions, by the way of a webhook's call. web/hosts/image-handlers.ts is the other side.
func (e *engine) imageHandlers(cluster int, images []string) map[string]http.Handler {
	handlers := map[string]http.Handler{}
	for _, image := range images {
		handlers[image] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // It is in memory.
			message := webhookCall{Cluster: cluster, Image: image, Method: r.Method, Body: base64.StdEncoding.EncodeToString(body)}
			response, err := e.callHost(message, r)
			if err != nil {
				http.Error(w, "error trying to reach service: "+err.Error(), http.StatusServiceUnavailable)
				return
			}
			defer response.Body.Close()
			maps.Copy(w.Header(), response.Header)
			w.WriteHeader(response.StatusCode)
			_, _ = io.Copy(w, base64.NewDecoder(base64.StdEncoding, response.Body)) // A client that has left cannot be told.
		})
	}
	return handlers
}
