package main

import "context"

func (b *bench) hook(context.Context) error { return nil }
