package main

// blockCommands are top-level commands.
type blockCommands struct{}

// blockChecks are commands under verify.
type blockChecks struct{}
