package words

import "testing"

func TestWording(t *testing.T) {
	var odd []int
	for i := 1; i < 1000; i += 2 {
		odd = append(odd, i)
	}
	for _, c := range []struct{ got, want string }{
		{Ranges([]int{8, 3, 1, 2, 0, 2}), "0-3,8"},
		{Ranks([]int{4}), "rank 4"},
		{Ranks(odd), "500 ranks (1,3,5,7,9,11,13,15,17,19,21,23,…)"},
		{Nodes([]string{"n02", "login", "n01", "n07", "n01", "gpu3", "login"}), "n[01-02,07],login,gpu3"},
		{Nodes([]string{"n9", "n10", "n11", "m099", "m100", "k12"}), "n[9-11],m[099-100],k12"},
		{Bytes(12 << 20), "12 MiB"},
		{Bytes(4097), "4097 B"},
		{Bytes(0), "0 B"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
