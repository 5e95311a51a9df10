package lustre

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

func askServers(at fstype.Stuck) fstype.ServerReport {
	report, answered := procinfo.Within(fstype.AskLimit, func() fstype.ServerReport { return askAll(at) })
	if !answered {
		report.Down = []string{fmt.Sprintf("the MDT does not answer (no reply about the folder in %v)", fstype.AskLimit)}
	}
	return report
}

func askAll(at fstype.Stuck) (report fstype.ServerReport) {
	mdts := make(chan []Target, 1)
	go func() {
		targets, _ := Targets(at.Dir, MDT) // the OSTs' error says the same
		mdts <- targets
	}()
	osts, err := Targets(at.Dir, OST)
	if err != nil {
		report.NotSeen = "whether the OSTs answer: " + err.Error()
	}
	for _, t := range append(<-mdts, osts...) {
		if t.Down() {
			report.Down = append(report.Down, t.String()+" "+t.Problem())
		}
	}
	if at.File != "" {
		// No fstat, which would wait for the very OST that is down.
		if layout, err := GetPath(at.File); err == nil {
			report.Layout = describeStuck(layout, osts, at)
			holders, _ := layout.Holders(at.Offset, at.Length)
			for _, index := range holders {
				report.Holders = append(report.Holders, TargetName(OST.String(), index))
			}
		}
	}
	return report
}

// describeStuck adds another rank's range if only that one is on an OST that is down, since ranks queue for a file's lock.
func describeStuck(layout Layout, osts []Target, at fstype.Stuck) string {
	onDownOST := func(r fstype.Range) bool {
		holders, _ := layout.Holders(r.Offset, r.Length)
		return slices.ContainsFunc(osts, func(t Target) bool { return t.Err != nil && slices.Contains(holders, t.Index) })
	}
	text := describeRange("that range", layout, osts, at.Offset, at.Length)
	if i := slices.IndexFunc(at.Others, onDownOST); i >= 0 && !onDownOST(fstype.Range{Offset: at.Offset, Length: at.Length}) {
		text += "; " + describeRange("another stuck rank's range", layout, osts, at.Others[i].Offset, at.Others[i].Length)
	}
	return text
}

// describeRange says, for example, "that range is on OST 3, which does not
// answer (input/output error)".
func describeRange(subject string, layout Layout, osts []Target, offset, length int64) string {
	if length <= 0 {
		subject, offset = "that file", 0
	}
	holders, onMDT := layout.Holders(offset, length)
	var places []string
	if onMDT {
		places = append(places, "the MDT")
	}
	var answering, unasked []int
	for _, index := range holders {
		switch i := slices.IndexFunc(osts, func(t Target) bool { return t.Index == index }); {
		case i < 0:
			unasked = append(unasked, index)
		case osts[i].Err != nil:
			places = append(places, fmt.Sprintf("%v, which %s", osts[i], osts[i].Problem()))
		default:
			answering = append(answering, index)
		}
	}
	places = appendOSTs(places, answering, ", which answers", ", which answer")
	places = appendOSTs(places, unasked, "", "")
	if len(places) == 0 {
		return subject + " has no OST yet"
	}
	return subject + " is on " + strings.Join(places, ", and on ")
}

func appendOSTs(places []string, indices []int, one, many string) []string {
	const mostListed = 8
	switch n := len(indices); {
	case n == 1:
		return append(places, fmt.Sprintf("OST %d%s", indices[0], one))
	case n > mostListed:
		return append(places, fmt.Sprintf("%d OSTs%s", n, many))
	case n > 1:
		return append(places, fmt.Sprintf("OSTs %v%s", indices, many))
	}
	return places
}
