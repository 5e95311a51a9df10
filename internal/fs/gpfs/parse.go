package gpfs

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Settings holds a filesystem's settings by mmlsfs's field names, such as "exactMtime".
type Settings map[string]string

// parseSettings reads mmlsfs -Y by column name, since columns vary by release.
func parseSettings(out string) (Settings, error) {
	settings := Settings{}
	var columns []string
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) < 3 || fields[0] != "mmlsfs" {
			continue
		}
		if fields[2] == "HEADER" {
			columns = fields
			continue
		}
		column := func(name string) string {
			i := slices.Index(columns, name)
			if i < 0 || i >= len(fields) {
				return ""
			}
			if decoded, err := url.PathUnescape(fields[i]); err == nil {
				return decoded
			}
			return fields[i]
		}
		// Sizes come twice if the system pool, which then holds only metadata, has its own.
		name := column("fieldName")
		if _, seen := settings[name]; name != "" && (!seen || column("remarks") != "system pool") {
			settings[name] = column("data")
		}
	}
	if len(settings) == 0 {
		return nil, errors.New("mmlsfs -Y printed no settings")
	}
	return settings, nil
}

// Attributes is where GPFS puts one file's data.
type Attributes struct {
	Replicas int
	Pool     string
}

// parseAttributes reads mmlsattr -L by label, since lines vary by release.
func parseAttributes(out string) (Attributes, error) {
	var a Attributes
	for line := range strings.Lines(out) {
		label, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); strings.TrimSpace(label) {
		case "data replication":
			_, _ = fmt.Sscanf(value, "%d", &a.Replicas) // what is missing stays unknown
		case "storage pool name":
			a.Pool = value
		}
	}
	if a == (Attributes{}) {
		return a, errors.New("mmlsattr -L printed neither replication nor pool")
	}
	return a, nil
}
