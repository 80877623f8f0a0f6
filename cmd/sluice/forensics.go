package main

type forensicCommands struct{}
