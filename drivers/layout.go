package drivers

import (
	"fmt"
	"strings"

	"github.com/pfstest/pfstest/internal/words"
)

const (
	// AllOSTs, as a stripe count, asks for every OST.
	AllOSTs = -1
	// EOF, as the end of a component, is the end of the file however it grows.
	EOF = -1
)

// Striping is how a file, or one extent of it, is spread over OSTs.
type Striping struct {
	StripeSize  int64 `json:"stripe_size,omitempty"`
	StripeCount int   `json:"stripe_count,omitempty"`
	// OSTs holds each stripe's OST index. It is empty in a folder's default
	// and in a component that nothing has been written to.
	OSTs        []int  `json:"osts,omitempty"`
	Pool        string `json:"pool,omitempty"` // Lustre's OST pool, or GPFS's storage pool
	Overstriped bool   `json:"overstriped,omitempty"`
}

// Component is one extent of a composite layout.
type Component struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"` // exclusive, or EOF
	Striping
	OnMDT  bool `json:"on_mdt,omitempty"`
	Mirror int  `json:"mirror,omitempty"`
	Stale  bool `json:"stale,omitempty"`
	// Extension marks room that a self-extending layout has not yet grown into.
	Extension bool `json:"extension,omitempty"`
}

// Layout is what a filesystem says about where a file's bytes go.
type Layout struct {
	// BlockSize is st_blksize: on GPFS the unit of locking, and elsewhere the
	// size that the filesystem prefers for I/O.
	BlockSize int64 `json:"block_size"`
	// Striping is zero where files are not striped. For a composite layout it
	// is that of the last component, which holds the bulk of a large file.
	Striping
	Components []Component `json:"components,omitempty"`  // only in a composite layout
	Replicas   int         `json:"replicas,omitempty"`    // Lustre's mirrors, or GPFS's data replicas
	ExtentSize int64       `json:"extent_size,omitempty"` // XFS's extent-size hint
}

// At returns the component that holds an offset: among mirrors, the first that
// is not stale. A plain layout counts as one component. The result is false
// where the file is not striped, or its layout ends before the offset.
func (l Layout) At(offset int64) (Component, bool) {
	if len(l.Components) == 0 {
		return Component{End: EOF, Striping: l.Striping}, l.StripeSize > 0 && offset >= 0
	}
	for _, c := range l.Components {
		if !c.Stale && !c.Extension && c.Start <= offset && (c.End == EOF || offset < c.End) {
			return c, true
		}
	}
	return Component{}, false
}

// OSTAt returns the index of the OST that holds an offset, if one does yet.
func (l Layout) OSTAt(offset int64) (int, bool) {
	c, ok := l.At(offset)
	if !ok || len(c.OSTs) == 0 || c.StripeSize <= 0 {
		return 0, false
	}
	// Stripes count from the start of the file, not of the component.
	return c.OSTs[offset/c.StripeSize%int64(len(c.OSTs))], true
}

// String describes the striping as in "4 stripes of 1MiB on OSTs [1 2 3 0]".
func (s Striping) String() string {
	text := fmt.Sprintf("%d stripes", s.StripeCount)
	switch s.StripeCount {
	case 0:
		text = "the default number of stripes"
	case 1:
		text = "1 stripe"
	case AllOSTs:
		text = "a stripe per OST"
	}
	if s.StripeSize > 0 {
		text += " of " + words.Size(s.StripeSize)
	}
	if s.Pool != "" {
		text += " in pool " + s.Pool
	}
	const mostListed = 16
	if n := len(s.OSTs); n > 0 && n <= mostListed {
		text += fmt.Sprint(" on OSTs ", s.OSTs)
	}
	return text
}

// String describes the extent and its striping.
func (c Component) String() string {
	end, what := "the end", c.Striping.String()
	if c.End != EOF {
		end = words.Size(c.End)
	}
	switch {
	case c.OnMDT:
		what = "on the MDT"
	case c.Extension:
		what = "room to extend"
	case c.Stale:
		what += ", stale"
	}
	return fmt.Sprintf("%s to %s: %s", words.Size(c.Start), end, what)
}

// String describes the layout in one line.
func (l Layout) String() string {
	var parts []string
	switch {
	case len(l.Components) > 0:
		for _, c := range l.Components {
			parts = append(parts, c.String())
		}
	case l.StripeSize > 0 || l.StripeCount != 0:
		parts = append(parts, l.Striping.String())
	default:
		parts = append(parts, "blocks of "+words.Size(l.BlockSize))
		if l.Pool != "" {
			parts = append(parts, "pool "+l.Pool)
		}
	}
	if l.Replicas > 1 {
		parts = append(parts, fmt.Sprintf("%d replicas", l.Replicas))
	}
	if l.ExtentSize > 0 {
		parts = append(parts, "extents of "+words.Size(l.ExtentSize))
	}
	return strings.Join(parts, "; ")
}
