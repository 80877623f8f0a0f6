//go:build !linux

package embedded

func canConfine() bool { return false }

// confineThread has no Landlock to use here. The reader's profile and the
// functions in blockedFunctions are all that keeps it from other files.
func confineThread(string) error { return nil }
