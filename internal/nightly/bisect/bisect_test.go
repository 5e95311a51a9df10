package bisect

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/report"
)

func runWith(verdict report.Verdict, kernel string) *report.Run {
	return &report.Run{Hints: map[string]string{}, Nodes: []report.Node{{Kernel: kernel}}, Specs: []report.Spec{{ID: "A", Verdict: verdict}}}
}

// bisect compares no hints with eight, on a machine that answers as told.
func bisect(t *testing.T, machine func(runconfig.Config) report.Verdict) (*Answer, string) {
	t.Helper()
	b := Bisection{
		Good: runWith(report.Pass, "5"), Bad: runWith(report.Hang, "6"), Rate: 0.25, Confidence: 0.99, Progress: io.Discard,
		Runner: func(_ context.Context, c runconfig.Config) childrun.Result {
			return childrun.Result{Run: runWith(machine(c), "6")}
		},
	}
	for i := range 8 {
		b.Bad.Hints[fmt.Sprint(i)] = "on"
	}
	answer, err := b.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	answer.Write(&text)
	return answer, text.String()
}

func TestNamesTheHintsOfAFaultThatShowsOneRunInFour(t *testing.T) {
	const trials = 400
	for _, needed := range []int{1, 2} {
		right, runs := 0, 0
		for seed := range uint64(trials) {
			random, culprits := rand.New(rand.NewPCG(seed, 0)), runconfig.Config{}
			for _, i := range random.Perm(8)[:needed] {
				culprits[fmt.Sprint(runconfig.Hint, i)] = "on"
			}
			answer, _ := bisect(t, func(c runconfig.Config) report.Verdict {
				if c.Has(culprits) && random.IntN(4) == 0 {
					return report.Hang
				}
				return report.Pass
			})
			if runs += answer.Runs; slices.Equal(answer.Keys, culprits.Keys()) && answer.Sure() >= 0.99 {
				right++
			}
		}
		if t.Logf("%d culprits: right in %d of %d, with %d runs on average", needed, right, trials, runs/trials); right < trials*97/100 {
			t.Fail()
		}
	}
}

func TestSaysWhenNoSettingIsToBlame(t *testing.T) {
	for verdict, want := range map[report.Verdict]string{report.Pass: "did not show", report.Hang: "also shows with GOOD's settings"} {
		answer, text := bisect(t, func(runconfig.Config) report.Verdict { return verdict })
		if len(answer.Keys) > 0 || !strings.Contains(text, want) || !strings.Contains(text, "kernel: 5 → 6") {
			t.Errorf("always %s:\n%s", verdict, text)
		}
	}
}

func TestRunsThatCheckNothingClearNothing(t *testing.T) {
	answer, text := bisect(t, func(c runconfig.Config) report.Verdict {
		if c["hint.3"] == "" {
			return report.Skip
		}
		return report.Hang
	})
	if answer.Sure() != 0 {
		t.Errorf("sure, with no pass to show:\n%s", text)
	}
}
