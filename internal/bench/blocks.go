package main

import "context"

func (b *bench) blocks(context.Context) error { return nil }
