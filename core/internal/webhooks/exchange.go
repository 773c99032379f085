package webhooks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/limits"
)

// This file does what client-go's REST client does for the real server. That one needs an http.Client, which
// would link TLS and HTTP/2 into the WebAssembly engine.

const (
	defaultTimeout = 30 * time.Second
	// A webhook may redirect a call, or ask for it again later, this many times.
	repeatLimit = 10
	// An error quotes this many bytes of an answer.
	quoteLimit = 2048
	// The real server has no such limit, but stores no object of a tenth of this size.
	answerLimit = 16 << 20
)

// redirects says of each redirect whether the review is sent again. The others are followed with a GET.
var redirects = map[int]bool{
	http.StatusMovedPermanently: false, http.StatusFound: false, http.StatusSeeOther: false,
	http.StatusTemporaryRedirect: true, http.StatusPermanentRedirect: true,
}

// registeredAs is the name under which a host knows the webhook, or "" for a url.
func (e Endpoint) registeredAs() string {
	if e.Service == nil {
		return ""
	}
	return e.Service.Namespace + "/" + e.Service.Name
}

func (e Endpoint) address() (*url.URL, error) {
	if s := e.Service; s != nil {
		return &url.URL{Scheme: "https", Host: fmt.Sprintf("%s.%s.svc:%d", s.Name, s.Namespace, cmp.Or(s.Port, 443)), Path: s.Path}, nil
	}
	return url.Parse(e.URL)
}

// reply is an HTTP answer that has been read to its end.
type reply struct {
	code   int
	header http.Header
	body   []byte
}

func (e Endpoint) exchange(ctx context.Context, review []byte) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, defaultTimeout))
	defer cancel()
	address, err := e.address()
	if err != nil {
		return reply{}, err
	}
	deadline, _ := ctx.Deadline()
	address.Path = path.Join("/", address.Path)
	address.RawQuery = "timeout=" + (time.Until(deadline) + time.Second - 1).Truncate(time.Second).String()
	method := http.MethodPost
	for repeats := 0; ; repeats++ {
		answer, err := e.send(ctx, method, address.String(), review)
		if err != nil || repeats == repeatLimit {
			return answer, err
		}
		location := answer.header.Get("Location")
		keepsReview, isRedirect := redirects[answer.code]
		seconds, noWait := strconv.Atoi(answer.header.Get("Retry-After"))
		switch {
		case isRedirect && location != "":
			if !keepsReview {
				method, review = http.MethodGet, nil
			}
			if address, err = address.Parse(location); err != nil {
				return reply{}, err
			}
		case noWait == nil && (answer.code == http.StatusTooManyRequests || answer.code >= http.StatusInternalServerError):
			select {
			case <-time.After(time.Duration(seconds) * time.Second):
			case <-ctx.Done():
				return reply{}, ctx.Err()
			}
		default:
			return answer, nil
		}
	}
}

func (e Endpoint) send(ctx context.Context, method, address string, review []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(review))
	if err != nil {
		return reply{}, err
	}
	request.Header = http.Header{
		"Accept": {runtime.ContentTypeJSON + ", */*"}, "Content-Type": {runtime.ContentTypeJSON}, "User-Agent": {"kube-apiserver-admission"},
	}
	response, err := host.Of(ctx).CallWebhook(host.WebhookCall{Request: request, Service: e.registeredAs(), CABundle: e.CABundle})
	if errors.Is(err, host.ErrCABundle) {
		return reply{}, err
	} else if err != nil {
		return reply{}, &url.Error{Op: method[:1] + strings.ToLower(method[1:]), URL: address, Err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, answerLimit+1))
	if err != nil {
		return reply{}, fmt.Errorf("unexpected error when reading response body. Please retry. Original error: %w", err)
	}
	if len(body) > answerLimit {
		return reply{}, fmt.Errorf("the answer is larger than %d MiB, which is Kubepen's limit", answerLimit>>20)
	}
	// This only keeps the decoder safe. What the answer holds is measured exactly where it is used.
	return reply{response.StatusCode, response.Header, body}, limits.JSON(body, 2*limits.Depth)
}

// decode reads a review from the body, whatever media type the webhook has named.
func (r reply) decode(decoder runtime.Decoder, review runtime.Object) error {
	declared := r.header.Get("Content-Type")
	mediaType, _, err := mime.ParseMediaType(cmp.Or(declared, "text/plain"))
	switch {
	case err != nil:
		return apierrors.NewInternalError(err)
	case r.code < http.StatusOK || r.code > http.StatusPartialContent:
		return r.refusal(decoder, strings.HasPrefix(mediaType, "text/"))
	case len(r.body) == 0:
		return fmt.Errorf("0-length response with status code: %d and content type: %s", r.code, cmp.Or(declared, runtime.ContentTypeJSON))
	}
	_, _, err = decoder.Decode(r.body, nil, review)
	return err
}

func (r reply) refusal(decoder runtime.Decoder, isText bool) error {
	// Most such bodies are no Status, and are only quoted.
	decoded, _, _ := decoder.Decode(r.body, &schema.GroupVersionKind{Version: "v1"}, nil)
	if status, ok := decoded.(*metav1.Status); ok && status.Status == metav1.StatusFailure {
		return apierrors.FromObject(status)
	}
	quote := "unknown"
	if isText {
		quote = strings.TrimSpace(string(r.body[:min(len(r.body), quoteLimit)]))
	}
	return apierrors.NewGenericServerResponse(r.code, http.MethodPost, schema.GroupResource{}, "", quote, 0, true)
}
