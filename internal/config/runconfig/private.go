package runconfig

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// privateReference stands in a command or a wrapper for the value of a private variable.
var privateReference = regexp.MustCompile(`\$\{\{env\.([\w.-]+)\}\}`)

// PublicKey is a key as reports spell it: "env.NAME" for "private.NAME".
func PublicKey(key string) string {
	if name, ok := strings.CutPrefix(key, Private); ok {
		return Env + name
	}
	return key
}

// PrivateVariables returns the values of the private variables, by name.
func (c Config) PrivateVariables() map[string]string {
	private := map[string]string{}
	for key, value := range c {
		if name, ok := strings.CutPrefix(key, Private); ok {
			private[name] = value
		}
	}
	return private
}

// Published returns a copy with a fingerprint in place of each private value.
func (c Config) Published() Config {
	shown := Config{}
	for key, value := range c {
		if public := PublicKey(key); public != key {
			key, value = public, Fingerprint(public, value)
		}
		shown[key] = value
	}
	return shown
}

// Revealed returns a copy in which nothing is private.
func (c Config) Revealed() Config {
	all := Config{}
	for key, value := range c {
		all[PublicKey(key)] = value
	}
	for _, key := range []string{Command, Wrapper} {
		if !c.RefersToPrivate(key) {
			continue
		}
		argv, _ := shellquote.Split(c[key])
		for i, word := range argv {
			argv[i] = privateReference.ReplaceAllStringFunc(word, func(match string) string {
				if value, ok := c[Private+privateReference.FindStringSubmatch(match)[1]]; ok {
					return value
				}
				return match
			})
		}
		all[key] = shellquote.Join(argv...)
	}
	return all
}

// RefersToPrivate reports whether the Command or the Wrapper takes a private value.
func (c Config) RefersToPrivate(key string) bool {
	argv, _ := shellquote.Split(c[key])
	return slices.ContainsFunc(argv, privateReference.MatchString)
}

// fromShell makes a shell refuse the command if the variable is not set.
func fromShell(name string) string { return `"${` + name + `?}"` }

func quoteAroundReferences(word string) (quoted string) {
	for {
		at := privateReference.FindStringSubmatchIndex(word)
		if at == nil {
			break
		}
		if at[0] > 0 {
			quoted += words.Quote(word[:at[0]])
		}
		quoted, word = quoted+fromShell(word[at[2]:at[3]]), word[at[1]:]
	}
	if word != "" || quoted == "" {
		quoted += words.Quote(word)
	}
	return quoted
}

var fingerprintForm = regexp.MustCompile(`^private-[0-9a-f]{8}$`)

// Fingerprint stands in reports for the value of a private variable, whose key
// starts with Env. It tells values apart from night to night.
func Fingerprint(key, value string) string {
	if IsFingerprint(value) {
		return value
	}
	return fmt.Sprintf("private-%.4x", sha256.Sum256([]byte(key+"="+value)))
}

// IsFingerprint reports whether a recorded value only stands for the real one.
func IsFingerprint(value string) bool { return fingerprintForm.MatchString(value) }

// SameValue reports whether two recorded values of a key are equal, or one stands for the other.
func SameValue(key, a, b string) bool {
	return a == b || strings.HasPrefix(key, Env) && IsFingerprint(a) != IsFingerprint(b) && Fingerprint(key, a) == Fingerprint(key, b)
}

// CellKey is equal for two names of one cell: one may show a variable's value,
// and the other its fingerprint.
func CellKey(name string) string {
	if name = redact.ByForm(name); !strings.Contains(name, Env) {
		return name
	}
	pairs, err := shellquote.Split(name)
	if err != nil {
		return name
	}
	for i, pair := range pairs {
		if key, value, ok := strings.Cut(pair, "="); ok && strings.HasPrefix(key, Env) {
			pairs[i] = key + "=" + Fingerprint(key, value)
		}
	}
	return shellquote.Join(pairs...)
}

var secretWords = []string{"SECRET", "TOKEN", "PASSW", "PASSPHRASE", "KEY", "CRED", "AUTH", "COOKIE"}

// IsSecret reports whether a key is a variable whose name says that it holds a secret.
func IsSecret(key string) bool {
	name, ok := strings.CutPrefix(key, Env)
	return ok && slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
}

// Redacted returns the first key whose recorded value had a secret removed, or "".
func (c Config) Redacted() string {
	for _, key := range c.Keys() {
		// A variable's name that stands for its value is the only unquoted $ in a recorded command.
		words, _ := shellquote.Split(c[key])
		if strings.Contains(c[key], redact.Mark) || key == Command && strings.Contains(c[key], "${") && shellquote.Join(words...) != c[key] {
			return key
		}
	}
	return ""
}
