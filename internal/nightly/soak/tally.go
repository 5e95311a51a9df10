package soak

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// groupLimit bounds the evidence that one spec keeps.
const groupLimit = 20

// tally is one spec's rounds so far.
type tally struct {
	worst   report.Spec // the first of the worst verdict
	soak    report.Soak
	seconds float64
}

// severity orders verdicts, so that no later round can hide an earlier one.
func severity(verdict report.Verdict) int {
	return slices.Index([]report.Verdict{
		report.NotRun, report.Skip, report.Pass, report.Info, report.Slow, report.Deviation,
		report.Error, report.Crash, report.Fail, report.Timeout, report.Hang,
	}, verdict)
}

func (t *tally) add(spec report.Spec, round int, seed int64, strict bool) {
	if severity(spec.Verdict) > severity(t.worst.Verdict) {
		t.worst = spec
	}
	if !spec.Verdict.Checked() {
		return
	}
	t.soak.Rounds++
	t.seconds += spec.Seconds
	if spec.Verdict.ExitCode(strict) == report.ExitOK {
		return
	}
	t.soak.Bad++
	signature := signatureOf(&spec)
	find := func() int {
		return slices.IndexFunc(t.soak.Groups, func(g report.SoakGroup) bool { return g.Signature == signature })
	}
	if find() < 0 && len(t.soak.Groups) >= groupLimit {
		signature = string(spec.Verdict) + ": other"
	}
	if find() < 0 {
		t.soak.Groups = append(t.soak.Groups, report.SoakGroup{Signature: signature, Round: round, Seed: seed, First: spec})
	}
	t.soak.Groups[find()].Count++
}

// signatureOf is the same for results that differ only in ranks, offsets and times.
func signatureOf(spec *report.Spec) string {
	if spec.Diagnosis != nil && spec.Diagnosis.Signature != "" {
		return string(spec.Verdict) + ": " + spec.Diagnosis.Signature
	}
	fields := strings.Fields(spec.Summary)
	for i, field := range fields {
		if strings.ContainsFunc(field, unicode.IsDigit) || slices.Contains([]string{"B", "KiB", "MiB", "GiB"}, field) {
			fields[i] = "N"
		}
	}
	return string(spec.Verdict) + ": " + words.Cut(strings.Join(slices.Compact(fields), " "), 120)
}

// result has the worst round's verdict and evidence, and the mean time.
func (t *tally) result() report.Spec {
	spec, soak := t.worst, t.soak
	if soak.Rounds == 0 {
		return spec
	}
	soak.Low, soak.High = stats.Interval(soak.Bad, soak.Rounds)
	spec.Soak, spec.Seconds = &soak, t.seconds/float64(soak.Rounds)
	spec.Facts = slices.Clone(spec.Facts)
	spec.Add("soak", "%s", &soak)
	for _, group := range soak.Groups {
		spec.Add("signature", "%d × %s (first in round %d, seed %d)", group.Count, group.Signature, group.Round, group.Seed)
	}
	return spec
}
