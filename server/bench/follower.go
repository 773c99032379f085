package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// follower is a watch that carries on where it was if the server ends it, as a busy one does.
type follower struct {
	client
	path, version string

	stream io.Closer
	events *json.Decoder
}

// next decodes the next object that has changed.
func (f *follower) next(ctx context.Context, into any) error {
	for {
		if f.events == nil {
			stream, err := f.open(http.MethodGet, f.path+"?watch=true&resourceVersion="+f.version, "")
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { stream.Close() })
			f.stream, f.events = stream, json.NewDecoder(stream)
		}
		var event struct {
			Type   string
			Object json.RawMessage
		}
		switch err := f.events.Decode(&event); {
		case errors.Is(err, io.EOF):
			f.close()
		case err != nil:
			return cmp.Or(context.Cause(ctx), err)
		case event.Type == "ERROR":
			return fmt.Errorf("the watch of %s: %s", f.path, event.Object)
		default:
			var object struct {
				Metadata struct{ ResourceVersion string }
			}
			err = errors.Join(json.Unmarshal(event.Object, &object), json.Unmarshal(event.Object, into))
			f.version = object.Metadata.ResourceVersion
			return err
		}
	}
}

func (f *follower) close() {
	if f.events != nil {
		f.stream.Close()
		f.events = nil
	}
}
