package client

import "time"

// A Ticket can be traded once for a Session.
type Ticket struct {
	Ticket    string    `json:"ticket"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// A Session's token is sent in place of its API key, until either ends.
type Session struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expiresAt"`
	// Tenant is the one that the ticket was asked for. Send it in TenantHeader.
	Tenant      string   `json:"tenant"`
	KeyID       string   `json:"keyId"`
	KeyName     string   `json:"keyName"`
	Permissions []string `json:"permissions"`
}
