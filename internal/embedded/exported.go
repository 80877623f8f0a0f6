package embedded

import "net"

// ReplaceFile leaves path with its old content or all of data, whenever the machine stops.
func ReplaceFile(path string, data []byte) error { return replaceFile(path, data) }

// Dialable turns a listener's address into one that a client on this machine can dial.
func Dialable(addr net.Addr) *net.TCPAddr { return dialable(addr) }
