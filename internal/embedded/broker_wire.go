package embedded

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A frame is a request or a reply as it travels, with its four-byte size.
type frame []byte

// framePrefix is the size and the next two bytes, a request's API key: enough
// to refuse a frame before memory is set aside for it.
type framePrefix [6]byte

func (p framePrefix) size() int64   { return int64(binary.BigEndian.Uint32(p[:])) }
func (p framePrefix) key() kmsg.Key { return kmsg.Key(binary.BigEndian.Uint16(p[4:])) }

func readPrefix(r io.Reader) (p framePrefix, err error) {
	_, err = io.ReadFull(r, p[:])
	return p, err
}

func (p framePrefix) readRest(r io.Reader, limit int64) (frame, error) {
	if size := p.size(); size < 4 || size > limit {
		return nil, refuse("a frame of %d bytes (the limit is %d)", size, limit)
	}
	f := newFrame(4 + int(p.size()))
	_, err := io.ReadFull(r, f[copy(f, p[:]):])
	return f, err
}

// Frames of batches are many and much of a size, so their memory is used again.
const leastSpareFrame, spareFrame = 64 << 10, 1<<20 + 64<<10

var spareFrames = sync.Pool{New: func() any { return new([spareFrame]byte) }}

func newFrame(size int) frame {
	if size < leastSpareFrame || size > spareFrame {
		return make(frame, size)
	}
	return spareFrames.Get().(*[spareFrame]byte)[:size]
}

// release must be the last use of a frame, and of all that was decoded from it.
func (f frame) release() {
	if cap(f) == spareFrame {
		spareFrames.Put((*[spareFrame]byte)(f[:spareFrame]))
	}
}

func (f frame) withSize() frame {
	binary.BigEndian.PutUint32(f, uint32(len(f)-4))
	return f
}

// request is a frame with its header read. Its message has a key and a
// version, and no content until decode is called.
type request struct {
	frame       frame
	correlation int32
	body        []byte
	message     kmsg.Request
}

func parseRequest(f frame) (*request, error) {
	r := kbin.Reader{Src: f[4:]}
	key, version := r.Int16(), r.Int16()
	req := &request{frame: f, correlation: r.Int32(), message: kmsg.RequestForKey(key)}
	if req.message == nil {
		return nil, refuse("unknown API key %d", key)
	}
	// A client finds out which versions there are by trying its newest.
	if version < 0 || version > req.message.MaxVersion() && kmsg.Key(key) != kmsg.ApiVersions {
		return nil, refuse("%s version %d", kmsg.NameForKey(key), version)
	}
	req.message.SetVersion(version)
	r.NullableString() // the client id
	if req.message.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if !r.Ok() {
		return nil, refuse("a cut-off request header")
	}
	req.body = r.Src
	return req, nil
}

func (r *request) decode() error {
	var err error
	if produce, ok := r.message.(*kmsg.ProduceRequest); ok {
		err = decodeProduce(produce, r.body)
	} else {
		err = r.message.ReadFrom(r.body)
	}
	if err != nil {
		return refuse("a malformed %s request: %v", kmsg.NameForKey(r.message.Key()), err)
	}
	return nil
}

// encode brings the frame up to date with changes to the message.
func (r *request) encode() {
	header := r.frame[:len(r.frame)-len(r.body)]
	r.frame = frame(r.message.AppendTo(append(make([]byte, 0, len(r.frame)), header...))).withSize()
	r.body = r.frame[len(header):]
}

func (r *request) reply(resp kmsg.Response) frame {
	f := kbin.AppendInt32(make([]byte, 4), r.correlation)
	return frame(resp.AppendTo(append(f, make([]byte, replyTagBytes(resp))...))).withSize()
}

func (r *request) decodeReply(f frame) (kmsg.Response, error) {
	resp := r.message.ResponseKind()
	if err := resp.ReadFrom(f[8+replyTagBytes(resp):]); err != nil {
		return nil, fmt.Errorf("decode %s reply: %w", kmsg.NameForKey(resp.Key()), err)
	}
	return resp, nil
}

// replyTagBytes is the length of a reply header's empty list of tags.
func replyTagBytes(resp kmsg.Response) int {
	if resp.IsFlexible() && kmsg.Key(resp.Key()) != kmsg.ApiVersions {
		return 1
	}
	return 0
}

// refusal is why the guard closed a connection, as opposed to a client leaving.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }
