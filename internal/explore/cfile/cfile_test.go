package cfile

import (
	"strings"
	"testing"
)

func TestAMountsTextCannotEndTheComment(t *testing.T) {
	head := Head([]string{"a */ b **// c /*/", "ends with \\", "??/", "two\nlines"}, []string{"usage"})
	body := strings.TrimSuffix(strings.TrimPrefix(head, "/*"), "*/\n#define _GNU_SOURCE\n")
	for _, bad := range []string{"*/", "/*", "\\", "??", "\nlines"} {
		if strings.Contains(body, bad) {
			t.Errorf("%q is in\n%s", bad, head)
		}
	}
}
