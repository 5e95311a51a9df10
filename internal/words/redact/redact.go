// Package redact takes secrets out of all that pfstest prints or saves. It knows
// one by its form, such as --password=X, and then by its value wherever that shows.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Mark stands where a secret was. It means nothing to a shell.
const Mark = "REDACTED"

const (
	// Some words mark a secret in any name. Others are too common for that, as in "bypass" or "key=value".
	strongName = `[\w.-]*(?:secret|passw|passphrase|credential)[\w.-]*|[\w.-]*(?:token|cookie|jwt|authorization|(?:api|access|private|license)key)s?(?:_?\d+)?`
	weakName   = `[\w.-]*[_.-](?:key|pass|pwd|auth|creds?)(?:_?\d+)?`
	name       = `(?:` + strongName + `|` + weakName + `)`
	value      = `'[^'\n]*'|"[^"\n]*"|(?:\\.|[^\s'"\\])+`
)

// Each form has three groups: what comes before the secret, which holds its name; the secret; and what follows.
var forms = []*regexp.Regexp{
	regexp.MustCompile(`(?i)(\w\\?://[^\s/:@'"]*:)([^\s/'"]+)(@)`),
	regexp.MustCompile(`(?i)(https?://)([\w-]{20,})(@)`),
	regexp.MustCompile(`(?i)('` + name + `=)([^'\n]+)(')`),
	regexp.MustCompile(`(?i)(` + name + `=)(` + value + `)()`),
	regexp.MustCompile(`(?i)((?:^|[\s'"])--?` + `(?:` + name + `|key|pass|auth) +)(` + value + `)()`),
	regexp.MustCompile(`(?i)((?:^|\s)(?:-g?env|--g?env|--g?mca) +` + name + ` +)(` + value + `)()`),
	regexp.MustCompile(`((?:^|\s)(?:-u|--(?:proxy-)?user)[ =]'?[a-zA-Z][\w.@-]*:)([^\s'"]+)()`),
	regexp.MustCompile(`(?i)((?:authorization|cookie|password|secret|[\w-]+-(?:key|token)): +(?:(?:bearer|basic|token) +)?)([^\s'"]+)()`),
	regexp.MustCompile(`(?i)("` + name + `": *")([^"\n]+)(")`),
}

var (
	secretName = regexp.MustCompile(`(?i)^` + name + `$`)
	// aboutSecret matches a name for where or how a secret is kept, and an option that takes no value.
	aboutSecret = regexp.MustCompile(`(?i)(?:[_.-](?:file|path|dir|stdin|length)|--(?:no|ask)-[\w-]+)[\s=:"]*$`)
	reference   = regexp.MustCompile(`^['"]?(?:\\?\$(?:\\?\{.*|[A-Z_][A-Z0-9_]*)|private-[0-9a-f]{8}|` + Mark + `|<hidden>|--\w.*|)['"]?$`)
	// keywords keep the expressions, which are slow, from nearly every text.
	keywords = []string{"://", "secret", "pass", "cred", "token", "cookie", "jwt", "auth", "key", "pwd", "-u"}
)

// IsSecretName reports whether a variable's or a key's name says that its value is a secret.
func IsSecretName(name string) bool {
	return hasKeyword(name) && secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

func hasKeyword(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(keywords, func(word string) bool { return strings.Contains(lower, word) })
}

// ByForm is Text without the values that this process has learned, and so gives the same in every run.
func ByForm(text string) string { return replaceForms(text, func(string) {}) }

func replaceForms(text string, found func(secret string)) string {
	if !strings.ContainsAny(text, "=:-") || !hasKeyword(text) {
		return text
	}
	if lines := strings.SplitAfter(text, "\n"); len(lines) > 2 {
		for i := range lines {
			lines[i] = replaceForms(lines[i], found)
		}
		return strings.Join(lines, "")
	}
	for _, form := range forms {
		text = form.ReplaceAllStringFunc(text, func(match string) string {
			parts := form.FindStringSubmatch(match)
			if parts == nil || aboutSecret.MatchString(parts[1]) || reference.MatchString(parts[2]) {
				return match
			}
			found(strings.Trim(parts[2], `'"`))
			return parts[1] + Mark + parts[3]
		})
	}
	return text
}

// Text returns a text without its secrets.
func Text(text string) string { return ByForm(known().Replace(text)) }
