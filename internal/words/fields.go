package words

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// SetFields words the fields of a struct of options that are not zero, as in "multi chunk, percent 50".
func SetFields(options any) string {
	var set []string
	value := reflect.ValueOf(options)
	for i := range value.NumField() {
		if field := value.Field(i); !field.IsZero() {
			name := strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(value.Type().Field(i).Name, "$1 $2"))
			set = append(set, strings.TrimSuffix(fmt.Sprint(name, " ", field), " true"))
		}
	}
	return cmp.Or(strings.Join(set, ", "), "default options")
}
