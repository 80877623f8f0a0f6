package main

// delegationCommands are top-level commands.
type delegationCommands struct{}

// delegationChecks are commands under verify.
type delegationChecks struct{}
