package requestlog

import (
	"bufio"
	"net"
	"net/http"
)

// An observer notes an answer's code before the client can see it, so that a client which has its answer
// finds it in the log.
type observer struct {
	http.ResponseWriter
	log   *Log
	entry *Entry
}

// note keeps the first code that is not 0.
func (o *observer) note(code int) {
	o.log.mu.Lock()
	defer o.log.mu.Unlock()
	if o.entry.Code == 0 {
		o.entry.Code = code
	}
	o.entry.Fault = o.Header().Get(FaultHeader)
}

func (o *observer) WriteHeader(code int) {
	o.note(code)
	o.ResponseWriter.WriteHeader(code)
}

func (o *observer) Write(data []byte) (int, error) {
	o.note(http.StatusOK)
	return o.ResponseWriter.Write(data)
}

func (o *observer) Flush() {
	o.note(http.StatusOK)
	_ = http.NewResponseController(o.ResponseWriter).Flush() // A host that cannot stream buffers.
}

func (o *observer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	o.note(http.StatusSwitchingProtocols)
	return http.NewResponseController(o.ResponseWriter).Hijack()
}

func (o *observer) Unwrap() http.ResponseWriter { return o.ResponseWriter }
