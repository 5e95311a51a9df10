// Package spec is the API that specs are written in, pfstest's own and a site's.
//
// A spec sits in a Ginkgo container. Its body is the code that every rank runs,
// each in its own process, and it asserts with Gomega:
//
//	var _ = Describe("flush", func() {
//		Spec("SITE-01", "a closed file is whole elsewhere", Must("POSIX close()"), func(r *Rank) { ... })
//	})
//
// Ranks are fresh processes, so a body sees nothing that BeforeEach or another spec did.
package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/specs/task"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Sizes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
	TiB = 1 << 40
)

// Option is something that a spec states about itself.
type Option struct{ apply func(*catalogue.Definition) }

var validID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z][A-Z0-9]*-[0-9]+$`) })

// Spec declares a spec. The id is permanent, and looks like "COLL-04". The
// parts are Options, of which one is Must, Should or Info, Ginkgo Labels, and one or more
// bodies of type func(*Rank). Each body runs in fresh ranks, in the same folder,
// once the ranks of the one before have ended.
func Spec(id, text string, parts ...any) {
	place := types.NewCodeLocation(1)
	d := &catalogue.Definition{ID: id, Text: text, Place: place.String()}
	for _, part := range parts {
		switch part := part.(type) {
		case Option:
			part.apply(d)
		case ginkgo.Labels:
			d.Labels = append(d.Labels, part...)
		case func(*Rank):
			d.Phases = append(d.Phases, phase(d, part))
		case func(*task.Explorer): // for pfstest's own specs only
			d.Phases = append(d.Phases, phase(d, func(r *Rank) { part(r.explorer()) }))
		case func(*task.Datasets):
			d.Phases = append(d.Phases, phase(d, func(r *Rank) { part(r.datasets()) }))
		case func(*task.Meter):
			d.Phases = append(d.Phases, phase(d, func(r *Rank) { part(r.meter()) }))
		default:
			panic(fmt.Sprintf("spec %s: a %T is neither an Option nor a func(*Rank)", id, part))
		}
	}
	if !validID().MatchString(id) || d.Level == "" || len(d.Phases) == 0 {
		panic(fmt.Sprintf("spec %q needs an id such as SITE-01, a level and a body", id))
	}
	d.Labels = append(d.Labels, strings.ToLower(string(d.Level)))
	if topic := strings.ToLower(d.Topic()); topic != catalogue.BigLabel { // not all of BIG needs much room
		d.Labels = append(d.Labels, topic)
	}
	catalogue.Add(d, place)
}

func level(level report.Level, source string) Option {
	return Option{func(d *catalogue.Definition) { d.Level, d.Source = level, source }}
}

// Must marks a requirement of a standard, or of the filesystem's manual. Breaking it is a fail.
func Must(source string) Option { return level(report.Must, source) }

// Should marks something that HDF5 or an MPI-IO library relies on. Breaking it
// in a way that the spec tolerates is a deviation.
func Should(source string) Option { return level(report.Should, source) }

// Info marks a spec that only observes, through Rank.Note.
func Info(source string) Option { return level(report.Informative, source) }

// Means says what a failure means for HDF5 and MPI-IO users.
func Means(text string) Option {
	return Option{func(d *catalogue.Definition) { d.Meaning = text }}
}

// KnownAs gives the names of the tests elsewhere that the spec stands for, such as
// HDF5's "cchunk3". --focus, --skip and pfstest explain take them as well as the id.
func KnownAs(names ...string) Option {
	return Option{func(d *catalogue.Definition) { d.Aliases = append(d.Aliases, names...) }}
}

// Needs skips the spec, with the probe's evidence, on a mount that lacks a capability.
func Needs(capabilities ...fsprobe.Capability) Option {
	return Option{func(d *catalogue.Definition) { d.Capabilities = append(d.Capabilities, capabilities...) }}
}

// NeedsRanks skips the spec in a run with fewer.
func NeedsRanks(least int) Option {
	return Option{func(d *catalogue.Definition) { d.MinRanks = least }}
}

// NeedsDisk states the most that the spec holds on disk, if that is not within
// 32 MiB. The spec is skipped where that is not free, or is over --max-bytes.
func NeedsDisk(bytes func(ranks int, stripe int64) int64) Option {
	return Option{func(d *catalogue.Definition) { d.Disk = bytes }}
}

// Big leaves the spec out unless the label filter names "big".
func Big() Option {
	return Option{func(d *catalogue.Definition) { d.Labels = append(d.Labels, catalogue.BigLabel) }}
}

// Takes sets the time after which the spec is slow, and its hard limit. Zero keeps the default.
func Takes(expected, limit time.Duration) Option {
	return Option{func(d *catalogue.Definition) { d.Expected, d.Limit = expected, limit }}
}

// BeyondCloseToOpen makes a deviation of what close-to-open consistency allows, on a mount that claims no more.
func BeyondCloseToOpen() Option {
	return Option{func(d *catalogue.Definition) { d.Excuses = slices.Insert(d.Excuses, 0, contract.CloseToOpen) }}
}

// ExcusedBy makes a deviation of what the traits can cause, on a mount that is documented to have one.
func ExcusedBy(traits ...fsprobe.Trait) Option {
	return Option{func(d *catalogue.Definition) {
		for _, trait := range traits {
			d.Excuses = append(d.Excuses, contract.Departure(trait))
		}
	}}
}

// Tolerates lists the kinds of finding that Should, Info, BeyondCloseToOpen and
// ExcusedBy may cover. Any other is a fail. A spec with no list tolerates every
// kind, but nothing tolerates junk, EIO, skipped data or the loss of synced data.
func Tolerates(kinds ...report.Kind) Option { return tolerates(kinds, nil) }

// ToleratesErrors is Tolerates for calls that are refused.
func ToleratesErrors(errnos ...unix.Errno) Option { return tolerates(nil, errnos) }

func tolerates(kinds []report.Kind, errnos []unix.Errno) Option {
	return Option{func(d *catalogue.Definition) {
		if d.Tolerated == nil {
			d.Tolerated = &judge.Tolerance{}
		}
		d.Tolerated.Kinds, d.Tolerated.Errnos = append(d.Tolerated.Kinds, kinds...), append(d.Tolerated.Errnos, errnos...)
	}}
}
