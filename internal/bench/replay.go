package main

import "context"

func (b *bench) replay(context.Context) error { return nil }
