package settings

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/messaging/transport"
)

func TestFlagsAsPeopleTypeThem(t *testing.T) {
	t.Setenv("PFSTEST_RANKS", "99")
	t.Setenv("PFSTEST_STALL", " 1M30S\r\n")
	t.Setenv("PFSTEST_HINT", "cb_nodes = 2,cb_config_list=a:1,b:2; striping_unit=1m")
	s := New()
	if err := s.Flags.Parse([]string{"--ranks=3", "--transport=TCP", "--max-bytes=1MiB", "--focus=coll-01", "--focus=^flush"}); err != nil {
		t.Fatal(err)
	}
	if err := s.ReadEnvironment(); err != nil {
		t.Fatal(err)
	}
	if s.Ranks != 3 || s.Stall != 90*time.Second || s.Transport != transport.TCP || s.MaxBytes != 1<<20 {
		t.Errorf("got %v", s.Recorded())
	}
	if !s.Focus.Matches("COLL-01") || !s.Focus.Matches("x", "FLUSH-02") || s.Focus.Matches("COLL-02") || s.Skip.Matches("COLL-01") {
		t.Errorf("focus %q matches wrongly", &s.Focus)
	}
	if want := (Hints{"cb_nodes": "2", "cb_config_list": "a:1,b:2", "striping_unit": "1m"}); !maps.Equal(s.Hints, want) {
		t.Errorf("hints %v, want %v", s.Hints, want)
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	for _, ranks := range []string{"2.5", "NaN", "six", "-1"} {
		t.Setenv("PFSTEST_RANKS", ranks)
		if err := New().ReadEnvironment(); err == nil || !strings.Contains(err.Error(), "PFSTEST_RANKS") {
			t.Errorf("%s: got %v", ranks, err)
		}
	}
}

func TestRepeatKeepsUsersTextAsText(t *testing.T) {
	s := New()
	s.Base, s.Dir = "/mnt", "it's $(here)"
	if err := s.Flags.Parse([]string{"--seed=7", "--strict", "--out=x", "--focus=.", "--hint=cb_nodes=2"}); err != nil {
		t.Fatal(err)
	}
	for want, how := range map[string]Invocation{
		`pfstest run '/mnt/it'\''s $(here)' --strict=true --hint cb_nodes=2 --focus '^A-1$' --seed 7`:                                 {Words: []string{"pfstest", "run"}},
		`PFSTEST_DIR='/mnt/it'\''s $(here)' PFSTEST_STRICT=true PFSTEST_HINT=cb_nodes=2 PFSTEST_FOCUS='^A-1$' PFSTEST_SEED=7 go test`: {Words: []string{"go", "test"}, ByEnvironment: true},
	} {
		if got := s.Repeat(how, "A-1", false); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReplayHasOnlyFlagsThatExploreTakes(t *testing.T) {
	t.Setenv("PFSTEST_TIME_SCALE", "20")
	t.Setenv("PFSTEST_HINT", "cb_nodes=2")
	t.Setenv("PFSTEST_JITTER", "2ms")
	s := New()
	if err := s.ReadEnvironment(); err != nil {
		t.Fatal(err)
	}
	if got, want := s.Replay("a.json"), " explore --time-scale 20 --replay a.json"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}
