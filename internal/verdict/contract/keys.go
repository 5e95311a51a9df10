package contract

// Key is a key of a contract file. Its meaning is Markdown, for the manual.
type Key struct{ Name, Meaning string }

// Keys are those at the top of a file.
var Keys = []Key{
	{"format", "1, which is also the default. Later releases go on reading it."},
	{"model", "The built-in contract to start from. The default is `posix`, whatever the mount is."},
	{"allow", "The departures that are allowed, each with its reason."},
	{"stale", "How long another client may see the old `data`, `size`, `name` or `attribute`: one time for all four, or one for each. At most `1h`."},
	{"require", "The ids of guarantees that must hold. In `accept` and `run` each gives a result `REQUIRE-ID`, which is a `skip` if the guarantee was not checked. " +
		"One that holds after a wait is kept if `stale` allows that wait."},
	{"least", "The least rates: `write` and `read` in bytes a second with a unit, and `create`, `stat` and `list` in names a second. `accept` checks all, and `bench` the first two."},
	{"folder", "How many files one folder must hold and list. `accept` checks it."},
	{"clients", "How many clients must take part before `accept` may accept."},
	{"pause", "The longest that an outage may hold up a client's calls, such as `90s`. `accept` and `explore` check it when they are given an outage."},
	{"lease", "How long the locks of a failed client may last. The default is that of the model, or else 0."},
	{"types", "In a built-in contract, the types of mount that it is for."},
	{"source", "The document that the contract comes from."},
	{"caveat", "What a reader should know before relying on the contract."},
	{"hides-options", "`true` if the mount does not show its settings, so that the contract assumes the defaults. The run then says so."},
}

// AllowanceKeys are those that a departure under "allow" may have in place of its reason.
var AllowanceKeys = []Key{
	{"why", "The reason."},
	{"source", "The document that gives it."},
	{"remedy", "The setting that ends the departure."},
	{"lasts", "The longest that the documents let its staleness last. It is no bound, but a guarantee's wait goes by it."},
	{"when", "Mount options. The departure is allowed only if the mount has one of them."},
	{"unless", "Mount options. The departure is allowed only if the mount has none of them."},
}

func names(keys []Key) (all []string) {
	for _, key := range keys {
		all = append(all, key.Name)
	}
	return all
}
