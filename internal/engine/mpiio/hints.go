package mpiio

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/engine/hints"
)

// parseLeniently passes on as they are the hints that pfstest would refuse:
// a library reports values in words of its own, and specs hand those back.
func parseLeniently(given collective.Hints) (parsed hints.Settings) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		one, err := hints.Parse(map[string]string{key: given[key]})
		if err != nil {
			one.Given = []hints.Hint{{Key: key, Asked: given[key], Name: hints.Name(key)}}
		}
		parsed.Given = append(parsed.Given, one.Given...)
	}
	return parsed
}

// Info is the hints as the helper's info_of takes them.
func Info(given collective.Hints) []string { return info(parseLeniently(given).Given) }

func info(given []hints.Hint) (texts []string) {
	for _, h := range given {
		texts = append(texts, keyOf(h), valueOf(h))
	}
	return texts
}

// keyOf keeps an older spelling, which may be the one that the library knows.
func keyOf(h hints.Hint) string { return strings.ToLower(h.Key) }

// valueOf spells sizes out, as ROMIO takes 4M for 4.
func valueOf(h hints.Hint) string { return cmp.Or(h.Value, h.Asked) }

// Outcomes compares each hint that was asked for with what the library reports, and with the layout on disk.
func (f *File) Outcomes() (outcomes []collective.Outcome) {
	for _, h := range f.given {
		reported, isReported := f.reported[keyOf(h)]
		o := collective.Outcome{Status: collective.Applied, Value: reported, Reason: "so the library reports"}
		switch {
		case h.Name == "":
			o.Status, o.Reason = collective.Unknown, hints.WhyUnknown(h.Key)
		case h.Field != "":
			o = layoutOutcome(valueOf(h), reported, hints.OfLayout(f.layout)[h.Name], f.layout)
		case !isReported:
			o.Status, o.Reason = collective.NotApplied, "the library does not report it"
		case !strings.EqualFold(reported, valueOf(h)):
			o.Status = collective.Adjusted
		}
		o.Key, o.Asked = h.Key, h.Asked
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// layoutOutcome believes the filesystem. Reported and actual are "" where there is no such value.
func layoutOutcome(asked, reported, actual string, layout drivers.Layout) collective.Outcome {
	o := collective.Outcome{Status: collective.NotApplied, Value: actual}
	found := "the file has " + layout.String()
	if layout.StripeSize == 0 {
		found = "the file is not striped"
	}
	switch {
	case actual == asked:
		o.Status = collective.Applied
	case reported == "":
		o.Reason = "the library does not report it, and " + found
	case reported == actual:
		o.Status, o.Reason = collective.Adjusted, "so the library reports, and "+found
	case asked == strconv.Itoa(drivers.AllOSTs): // no layout reads back as that
		o.Reason = "the library repeats the request, and " + found
	default:
		o.Ignored, o.Reason = true, fmt.Sprintf("the library reports %s, but %s", reported, found)
	}
	return o
}
