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
	strongName = `[\w.-]*(?:secret|passw|passphrase|credential)[\w.-]*|[\w.-]*(?:token|cookie|jwt|authorization|(?:api|access|private|license)key)(?:_?\d+)?`
	weakName   = `[\w.-]*[_.-](?:key|pass|pwd|auth|creds?)(?:_?\d+)?`
	name       = `(?:` + strongName + `|` + weakName + `)`
	value      = `'\\''[^'\n]*'\\''|'[^'\n]*'|"[^"\n]*"|(?:\\.|[^\s'"\\])+`
)

// Each form has three groups: what comes before the secret, which holds its name; the secret; and what follows.
var forms = []*regexp.Regexp{
	regexp.MustCompile(`(?i)(\w\\?://[^\s/:@'"]*:)([^\s/'"]+|\d*[^\s/'"\d][^\s'"@]*)(@(?:sha\d+:)?)`),
	regexp.MustCompile(`(?i)(https?://)([\w-]{8,})(@)`),
	regexp.MustCompile(`(?i)('` + name + `=)([^'\n]+)(')`),
	regexp.MustCompile(`(?i)(` + name + `=)(` + value + `)()`),
	regexp.MustCompile(`(?i)((?:^|[\s'"])--?` + `(?:` + name + `|key|pass|auth)(?: |\\\n)+)(` + value + `)()`),
	regexp.MustCompile(`(?i)((?:^|\s)(?:-g?env|--g?env|--g?mca) +` + name + ` +)(` + value + `)()`),
	regexp.MustCompile(`((?:\bcurl\b.*\s-u ?|\s--(?:proxy-)?user[ =])'?[a-zA-Z][\w.@-]*:)([^\s'"]+)()`),
	regexp.MustCompile(`(?i)((?:authorization|cookie|password|secret|[\w-]+-(?:key|token)): +(?:(?:bearer|basic|token) +)?)([^\s'"]+)()`),
	regexp.MustCompile(`(?i)("` + name + `": *")([^"\n]+)(")`),
}

var (
	secretName = regexp.MustCompile(`(?i)^` + name + `$`)
	// aboutSecret matches a name for where or how a secret is kept, and an option that takes no value.
	aboutSecret = regexp.MustCompile(`(?i)(?:[_.-](?:file|path|dir|stdin|length)|--(?:no|ask)-[\w-]+)[\s=:"]*$`)
	reference   = regexp.MustCompile(`^['"]?(?:\\?\$(?:\\?\{.*|[A-Z_][A-Z0-9_]*)|private-[0-9a-f]{8}|` + Mark + `|<hidden>|--\w.*|)['"]?$`)
	logicalLine = regexp.MustCompile(`(?s)(?:\\.|[^\n])+\n?|\n`)
	nextPair    = regexp.MustCompile(`(?:,|\\?&)\w+=`)
	// The expressions are slow, so they run only on a text that has one of these keywords.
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
func ByForm(text string) string { return replaceForms(text, func(_, _ string) {}) }

func replaceForms(text string, found func(name, secret string)) string {
	if !strings.ContainsAny(text, "=:-") || !hasKeyword(text) {
		return text
	}
	if lines := logicalLine.FindAllString(text, -1); len(lines) > 1 {
		for i := range lines {
			lines[i] = replaceForms(lines[i], found)
		}
		return strings.Join(lines, "")
	}
	for _, form := range forms {
		text = form.ReplaceAllStringFunc(text, func(match string) string {
			parts := form.FindStringSubmatch(match)
			if parts == nil || aboutSecret.MatchString(parts[1]) || strings.HasPrefix(parts[3], "@sha") { // a container image's digest
				return match
			}
			secret, rest := cutAtNextPair(parts[2])
			if reference.MatchString(strings.ReplaceAll(secret, `'\''`, "")) {
				return parts[1] + secret + replaceForms(rest, found) + parts[3]
			}
			found(parts[1], strings.Trim(secret, `'"`))
			return parts[1] + Mark + replaceForms(rest, found) + parts[3]
		})
	}
	return text
}

// cutAtNextPair ends a value in a list, such as a URL's query, where the next name begins.
func cutAtNextPair(value string) (first, rest string) {
	if at := nextPair.FindStringIndex(value); at != nil && !strings.ContainsAny(value[:1], `'"`) {
		return value[:at[0]], value[at[0]:]
	}
	return value, ""
}

// Text returns a text without its secrets.
func Text(text string) string { return ByForm(known().Replace(text)) }
