package main

import "context"

func (b *bench) delegations(context.Context) error { return nil }
