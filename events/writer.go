package events

import "sync"

// A Writer is a schema from a registry that is not Sluice's own. It is safe for concurrent use.
type Writer struct {
	ID     int
	Schema string

	readers sync.Map // what a body is read as → the function that returns its reader
}

func compiled[R any](w *Writer, as string, compile func(schema string) (*R, error)) (*R, error) {
	once, ok := w.readers.Load(as)
	if !ok {
		once, _ = w.readers.LoadOrStore(as, sync.OnceValues(func() (*R, error) { return compile(w.Schema) }))
	}
	reader, err := once.(func() (*R, error))()
	if err != nil {
		return nil, Reject(CodeUnknownSchema, "the registry's schema %d can't be read as %s: %v", w.ID, as, err)
	}
	return reader, nil
}

// DecodeWritten reads a body that is in a Writer's schema. Errors are *Rejection.
func (c *Codec[T]) DecodeWritten(w *Writer, body []byte) (*T, error) {
	decoder, err := compiled(w, c.Name, c.Resolve)
	if err != nil {
		return nil, err
	}
	return decoder.Decode(body)
}

// JSON is a Transcoder's, for a body that is in the Writer's schema.
func (w *Writer) JSON(body []byte) ([]byte, error) {
	transcoder, err := compiled(w, "JSON", NewTranscoder)
	if err != nil {
		return nil, err
	}
	return transcoder.JSON(body)
}
