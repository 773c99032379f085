// Package openapi owns the documents below /openapi.
//
// The built-in kinds' documents hold upstream's prose. A native build makes them from upstream's modules, and
// the WebAssembly loads what a native build made. Both make a definition's document from the store.
package openapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/munnerz/goautoneg"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/handler3"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/store"
)

const v2Path, v3Path = "/openapi/v2", "/openapi/v3"

// Assets loads a file that the site build wrote. Only the WebAssembly calls it.
type Assets func(ctx context.Context, name string) ([]byte, error)

// AddRoutes adds /openapi/v2, /openapi/v3 and the documents that it lists.
func AddRoutes(mux *http.ServeMux, assets Assets) {
	mux.HandleFunc(v2Path, assets.serveV2)
	mux.HandleFunc(v3Path, assets.serveIndex)
	mux.HandleFunc(v3Path+"/{group...}", assets.serveV3)
}

// index is the body of /openapi/v3.
type index struct {
	Paths map[string]link `json:"paths"`
}

type link struct {
	URL string `json:"serverRelativeURL"`
}

func linkTo(group, hash string) string {
	return v3Path + "/" + group + "?hash=" + hash
}

// hashOf names a document by what it is made from, so that listing or revalidating it does not make it.
func hashOf(inputs ...any) string {
	digest := sha512.New()
	_, _ = fmt.Fprintln(digest, inputs...) // A hash takes every write.
	return fmt.Sprintf("%X", digest.Sum(nil))
}

// listing is what a cluster has documents for. A group here is a path, such as "apis/apps/v1".
type listing struct {
	hashes map[string]string
	custom map[string][]customKind
}

func (a Assets) list(ctx context.Context) (listing, error) {
	builtIn, err := a.builtInHashes(ctx)
	if err != nil {
		return listing{}, err
	}
	all := listing{maps.Clone(builtIn), customKinds(store.ViewOf(ctx))}
	for group, kinds := range all.custom {
		if all.hashes[group], err = hashOfCustom(builtIn[lender], kinds); err != nil {
			return listing{}, err
		}
	}
	return all, nil
}

func (a Assets) serveIndex(w http.ResponseWriter, r *http.Request) {
	all, err := a.list(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	body := index{map[string]link{}}
	for group, hash := range all.hashes {
		body.Paths[group] = link{linkTo(group, hash)}
	}
	send(w, r, hashOf(all.hashes), runtime.ContentTypeJSON, func() ([]byte, error) { return json.Marshal(body) })
}

func (a Assets) serveV3(w http.ResponseWriter, r *http.Request) {
	ctx, group := r.Context(), r.PathValue("group")
	all, err := a.list(ctx)
	hash := all.hashes[group]
	switch asked := r.URL.Query().Get("hash"); {
	case err != nil:
		fail(w, err)
	case group == "":
		a.serveIndex(w, r)
	case hash == "":
		http.NotFound(w, r)
	case asked != "" && asked != hash:
		http.Redirect(w, r, linkTo(group, hash), http.StatusMovedPermanently)
	default:
		if asked != "" {
			w.Header().Set("Cache-Control", "public, immutable")
			// This is for the client's cache, which goes by the wall clock.
			w.Header().Set("Expires", time.Now().UTC().AddDate(1, 0, 0).Format(http.TimeFormat))
		}
		v3.serve(w, r, hash, func() ([]byte, error) {
			if kinds := all.custom[group]; kinds != nil {
				return a.customV3(ctx, kinds)
			}
			return a.builtInDocument(ctx, v3Path+"/"+group)
		})
	}
}

func (a Assets) serveV2(w http.ResponseWriter, r *http.Request) {
	all, err := a.list(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	v2.serve(w, r, hashOf(v2Path, all.hashes), func() ([]byte, error) { return a.wholeV2(r.Context(), all.custom) })
}

// edition is a version of OpenAPI. It keeps the latest document in each form, for all clusters.
type edition struct {
	name           string
	toProtobuf     func([]byte) ([]byte, error)
	json, protobuf store.Memo
}

var (
	v2 = &edition{name: "v2", toProtobuf: handler.ToProtoBinary}
	v3 = &edition{name: "v3", toProtobuf: handler3.ToV3ProtoBinary}
)

func (e *edition) serve(w http.ResponseWriter, r *http.Request, hash string, build func() ([]byte, error)) {
	asJSON := func() ([]byte, error) { return store.Remember(&e.json, hash, build) }
	asProtobuf := func() ([]byte, error) {
		text, err := asJSON()
		if err != nil {
			return nil, err
		}
		return e.toProtobuf(text)
	}
	protobuf := "application/com.github.proto-openapi.spec." + e.name + ".v1.0+protobuf"
	// client-go still asks for the spelling with an "@", which is no valid media type.
	offers := []string{runtime.ContentTypeJSON, protobuf, strings.Replace(protobuf, ".v1.0", "@v1.0", 1)}
	w.Header().Set("Vary", "Accept")
	switch goautoneg.Negotiate(cmp.Or(r.Header.Get("Accept"), "*/*"), offers) {
	case "":
		w.WriteHeader(http.StatusNotAcceptable)
	case runtime.ContentTypeJSON:
		send(w, r, hash, runtime.ContentTypeJSON, asJSON)
	default:
		send(w, r, hash, protobuf, func() ([]byte, error) { return store.Remember(&e.protobuf, hash, asProtobuf) })
	}
}

func send(w http.ResponseWriter, r *http.Request, hash, mediaType string, build func() ([]byte, error)) {
	tag := strconv.Quote(hash)
	w.Header().Set("Etag", tag)
	if r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	body, err := build()
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

func fail(w http.ResponseWriter, err error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Del("Etag")
	control.Answer(w, nil, apierrors.NewServiceUnavailable("the OpenAPI document is not available: "+err.Error()))
}
