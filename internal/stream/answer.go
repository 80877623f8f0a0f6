package stream

import "context"

// Answer is Ask for a caller that takes a rejection as an error.
func (d *Door[I, V]) Answer(ctx context.Context, input *I) (*V, error) {
	verdict, err := d.Ask(ctx, input)
	if err != nil {
		return nil, err
	}
	if _, _, rejection := d.processor.Parts(verdict); rejection != nil {
		return nil, rejection
	}
	return verdict, nil
}
