package specs

import (
	"fmt"
	"strings"

	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/words"
)

func matches(r *settings.Regexp, d *catalogue.Definition) bool {
	return r.Matches(d.ID, d.Text) || r.MatchesName(d.Aliases...)
}

// noteOnText names the specs that a pattern matched by their text alone, as LOCK does any with "block" in it.
func noteOnText(flag string, r *settings.Regexp, did string, specs []*catalogue.Definition) []string {
	var ids []string
	for _, d := range specs {
		if r.Matches(d.Text) && !r.Matches(d.ID) && !r.MatchesName(d.Aliases...) {
			ids = append(ids, d.ID)
		}
	}
	if ids == nil {
		return nil
	}
	return []string{fmt.Sprintf("--%s %s %s %s by text, and not by id: %s",
		flag, words.Quote(r.String()), did, words.Count(len(ids), "spec"), strings.Join(ids, " "))}
}
