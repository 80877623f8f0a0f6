package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/internal/launch"
)

// wires are kept-alive connections to one server. A call on one takes less CPU than net/http's client,
// which would come out of the cores that the server has.
type wires struct {
	address, head string
	idle          chan *wire
}

type wire struct {
	net.Conn
	in     *bufio.Reader
	out    []byte
	answer bytes.Buffer
}

func newWires(server *launch.Server) *wires {
	address := strings.TrimPrefix(server.URL, "http://")
	head := fmt.Sprintf("Host: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n", address, server.APIKey)
	return &wires{address, head, make(chan *wire, 64)}
}

// evaluator asks for a verdict on the nth action of a series.
func (w *wires) evaluator(action func(int) *events.Action) caller {
	return func(_ context.Context, n int) error {
		body, err := json.Marshal(action(n), json.OmitZeroStructFields(true))
		if err != nil {
			return err
		}
		var c *wire
		select {
		case c = <-w.idle:
		default:
			conn, err := net.Dial("tcp", w.address)
			if err != nil {
				return err
			}
			c = &wire{Conn: conn, in: bufio.NewReader(conn)}
		}
		if err := c.evaluate(w.head, body); err != nil {
			_ = c.Close()
			return err
		}
		w.idle <- c
		return nil
	}
}

func (c *wire) evaluate(head string, body []byte) error {
	c.out = fmt.Appendf(c.out[:0], "POST /v1/evaluate HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", head, len(body), body)
	if _, err := c.Write(c.out); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.answer.Reset()
	if _, err = io.Copy(&c.answer, response.Body); err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(c.answer.Bytes(), []byte(`"verdict"`))) {
		err = fmt.Errorf("POST /v1/evaluate: %s: %.300s", response.Status, &c.answer)
	}
	return err
}
