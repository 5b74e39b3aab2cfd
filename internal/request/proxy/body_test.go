package proxy

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
)

// The race detector also sees if a buffer is used again while the transport is still sending it.
func TestNoRequestGetsTheBytesOfAnother(t *testing.T) {
	origin, _ := start(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Query().Has("refuse") {
			w.WriteHeader(http.StatusTooManyRequests) // before the body has been read
			return
		}
		body, _ := io.ReadAll(request.Body)
		rest, rewritten := bytes.CutPrefix(body, []byte("short"))
		if !rewritten || bytes.Count(rest, rest[:1]) != len(rest) {
			t.Errorf("the upstream got a mixture that starts with %.20q", body)
		}
	})
	var clients sync.WaitGroup
	for _, letter := range "abcdef" {
		clients.Go(func() {
			body := append([]byte("long"), bytes.Repeat([]byte{byte(letter)}, 1<<20)...)
			for _, query := range []string{"", "?refuse", "", "?refuse", "", ""} {
				response, err := http.Post(origin+"/v1/responses"+query, "application/json", bytes.NewReader(body))
				if err != nil {
					t.Error(err)
					return
				}
				_ = response.Body.Close()
				if query == "" && response.StatusCode != http.StatusOK {
					t.Errorf("status %d", response.StatusCode)
				}
			}
		})
	}
	clients.Wait()
}
