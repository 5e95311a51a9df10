package rank

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// hiddenFrames differ between ranks that wait in the same collective, or say nothing.
var hiddenFrames = []string{"runtime.", "internal/messaging/transport.", "internal/messaging/shm.", "internal/messaging/group.", "internal/cluster/wire.", "internal/cluster/rank."}

// stacks lists the goroutines with no addresses, arguments or ids, so that
// ranks that are doing the same thing give the same text.
func stacks() string {
	buf := make([]byte, 256<<10)
	dumps := strings.Split(string(buf[:runtime.Stack(buf, true)]), "\n\n")
	var kept []string
	for _, dump := range dumps[1:] { // the first is the caller's
		if frames := tidyFrames(dump); strings.Contains(dump, "pfstest") && !strings.Contains(dump, "socketCarrier).read") && frames != "" {
			kept = append(kept, frames)
		}
	}
	slices.Sort(kept)
	return strings.Join(slices.Compact(kept), "\n")
}

func tidyFrames(dump string) string {
	var out strings.Builder
	lines := strings.Split(dump, "\n")
	for i := 1; i+1 < len(lines); i += 2 {
		arguments := strings.LastIndex(lines[i], "(")
		if arguments < 0 || strings.HasPrefix(lines[i], "created by") {
			continue
		}
		function := lines[i][:arguments]
		if slices.ContainsFunc(hiddenFrames, func(hidden string) bool { return strings.Contains(function, hidden) }) {
			continue
		}
		place, _, _ := strings.Cut(strings.TrimSpace(lines[i+1]), " +0x")
		out.WriteString(filepath.Base(function) + " " + filepath.Base(place) + "\n")
	}
	return out.String()
}
