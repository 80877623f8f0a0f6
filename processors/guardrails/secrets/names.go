package secrets

import (
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

// nameEndings has every way in which a name that kindOfName knows can end, apart from "pw".
const nameEndings = "password passwd pwd pass credentials passphrase cookie signature key_base secret pat token authorization key auth sig credential"

// kindOfName says what a variable, field, header or long flag holds, going by
// how its name ends. It returns "" for most words.
func kindOfName(name string) string {
	if len(name) < 2 {
		return ""
	}
	switch name[len(name)-1] | 0x20 {
	case 'd':
		if endsIn(name, "password") || endsIn(name, "passwd") || lastWordIs(name, "pwd") && name != "PWD" && name != "pwd" {
			return kindPassword
		}
	case 's':
		if lastWordIs(name, "pass") || endsIn(name, "pass") && listed(name, "sshpass requirepass storepass keypass dbpass") {
			return kindPassword
		}
		if endsIn(name, "credentials") {
			return kindKey
		}
	case 'e':
		switch {
		case endsIn(name, "passphrase"):
			return kindPassword
		case lastWordIs(name, "cookie"):
			return kindCookie
		case endsIn(name, "signature") || endsIn(name, "key_base"):
			return kindKey
		}
	case 'w':
		if len(name) > 2 && lastWordIs(name, "pw") {
			return kindPassword
		}
	case 't':
		if endsIn(name, "secret") {
			return kindSecret
		}
		if len(name) > 3 && lastWordIs(name, "pat") {
			return kindKey
		}
	case 'n':
		if endsIn(name, "token") {
			return kindToken
		}
		if endsIn(name, "authorization") {
			return kindAuth
		}
	case 'y':
		return kindOfKey(name)
	case 'h', 'g', 'l':
		if name == "REDISCLI_AUTH" {
			return kindPassword
		}
		if lastWordIs(name, "auth") || name == "sig" || endsIn(name, "credential") {
			return kindKey
		}
	}
	return ""
}

// kindOfVariant looks past the ending of DB_PASSWORD_PROD or API_KEY_2.
func kindOfVariant(name string) string {
	i := strings.LastIndexByte(name, '_')
	if ending := name[i+1:]; i > 0 && (all(ending, ascii.IsDigit) || listed(ending, "prod production live dev staging test ro rw old new value b64 base64")) {
		return kindOfName(name[:i])
	}
	return ""
}

func kindOfKey(name string) string {
	if !endsIn(name, "key") {
		return ""
	}
	stem := strings.TrimRight(name[:len(name)-len("key")], "_-")
	for _, word := range [...]string{"api", "secret", "access", "private", "auth", "account", "master", "signing", "encryption", "license", "subscription"} {
		if endsIn(stem, word) {
			return kindSecret
		}
	}
	if lastWordIs(name, "key") && !endsIn(stem, "public") && !endsIn(stem, "pub") && !endsIn(stem, "idempotency") {
		return kindKey
	}
	return ""
}

// endsIn ignores case. The suffix is in lower case.
func endsIn(name, suffix string) bool {
	offset := len(name) - len(suffix)
	if offset < 0 {
		return false
	}
	for i := len(suffix) - 1; i >= 0; i-- {
		if name[offset+i]|0x20 != suffix[i]|0x20 {
			return false
		}
	}
	return true
}

// lastWordIs matches DB_PASS and dbPass, but not bypass.
func lastWordIs(name, word string) bool {
	i := len(name) - len(word)
	return endsIn(name, word) && (!ascii.IsLetter(ascii.At(name, i-1)) || isLower(name[i-1]) && isUpper(name[i]))
}
