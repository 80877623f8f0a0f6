package events

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"
)

// Signature returns a message's sig. The payload is JSON, exactly as it is sent.
func Signature(secret, ts, payload string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(ts + ":" + payload))
	return hex.EncodeToString(mac.Sum(nil))
}

// SignMessage returns a message for a channel, signed with its secret or the sender's.
func SignMessage(channel, payload, secret string, now time.Time) *Message {
	ts := strconv.FormatInt(now.Unix(), 10)
	return &Message{Channel: channel, Payload: payload, Ts: ts, Sig: Signature(secret, ts, payload)}
}
