package baseline

import (
	"bytes"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func FuzzParse(f *testing.F) {
	f.Add("known:\n- &a {spec: COLL-*, cell: env.A=b, where: {ranks: 2, env.A: b}, verdict: hang, flaky: yes, reason: why}\n- {<<: *a, spec: '['}")
	f.Fuzz(func(t *testing.T, text string) {
		known, err := Parse("k.yaml", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "k.yaml:") {
				t.Fatalf("the file is not named: %v", err)
			}
			return
		}
		known.Apply(&report.Run{Specs: []report.Spec{{ID: "COLL-01", Verdict: report.Hang}}})
		var written bytes.Buffer
		if err := known.Write(&written); err != nil {
			t.Fatal(err)
		}
		if again, err := Parse("again.yaml", written.Bytes()); err != nil || len(again) != len(known) {
			t.Fatalf("%v, from\n%s", err, &written)
		}
	})
}
