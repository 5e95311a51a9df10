package redact

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
)

// Stdout and Stderr redact each write, which should be whole lines.
var Stdout, Stderr io.Writer = writer{&os.Stdout}, writer{&os.Stderr}

type writer struct{ to **os.File }

func (w writer) Write(text []byte) (int, error) {
	_, err := (*w.to).WriteString(Text(string(text)))
	return len(text), err
}

// JSON redacts each string of a valid document, and changes no other byte.
func JSON(document []byte) []byte {
	redacted, before := make([]byte, 0, len(document)), ""
	for {
		start := bytes.IndexByte(document, '"')
		if start < 0 {
			return append(redacted, document...)
		}
		end := start + 1
		for ; document[end] != '"'; end++ {
			if document[end] == '\\' {
				end++
			}
		}
		literal, text := document[start:end+1], string(document[start+1:end])
		if bytes.IndexByte(literal, '\\') >= 0 {
			_ = json.Unmarshal(literal, &text)
		}
		isOfKey := len(bytes.Trim(document[:start], ": ")) == 0
		isOfOption := strings.HasPrefix(before, "-") && string(bytes.TrimSpace(document[:start])) == ","
		switch redacted, document = append(redacted, document[:start]...), document[end+1:]; {
		case bytes.HasPrefix(document, []byte(":")):
		case isOfKey && before == "verdict": // even if somebody's password is "timeout"
		case (isOfKey || isOfOption) && IsSecretName(before) && !reference.MatchString(text):
			literal = []byte(`"` + Mark + `"`)
		default:
			if hidden := Text(text); hidden != text {
				literal, _ = json.Marshal(hidden)
			}
		}
		redacted, before = append(redacted, literal...), text
	}
}
