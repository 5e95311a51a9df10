package datatype

import (
	"fmt"
	"strings"
)

// CSource writes the C statements that build types, as build_type in datatype.h would.
type CSource struct {
	// Large uses the constructors that take MPI_Count.
	Large bool
	// Statements use the elements of an array t, of which Used are taken.
	Statements []string
	Used       int
}

// Build adds the statements for t, and returns the expression that then holds it.
func (c *CSource) Build(t *Type) string {
	if t.Predefined() {
		return "MPI_" + strings.ToUpper(string(t.Kind))
	}
	var olds []string
	var frees string
	for _, old := range t.Of {
		olds = append(olds, c.Build(old))
		if !old.Predefined() {
			frees += fmt.Sprintf(" MPI_Type_free(&%s);", olds[len(olds)-1])
		}
	}
	name := "MPI_Type_create_" + string(t.Kind)
	switch t.Kind {
	case Contiguous, Vector, Indexed, Dup:
		name = "MPI_Type_" + string(t.Kind)
	}
	if c.Large && t.Kind != Dup {
		name += "_c"
	}
	result := fmt.Sprintf("t[%d]", c.Used)
	c.Used++
	c.Statements = append(c.Statements, fmt.Sprintf("CHECK(%s(%s, &%s));%s", name, c.arguments(t, olds), result, frees))
	return result
}

func (c *CSource) arguments(t *Type, olds []string) string {
	count, address := "int", "MPI_Aint"
	if c.Large {
		count, address = "MPI_Count", "MPI_Count"
	}
	places, order := array(address, t.Places), "MPI_ORDER_C"
	if t.Kind == Indexed || t.Kind == IndexedBlock {
		places = array(count, t.Places)
	}
	if t.Fortran {
		order = "MPI_ORDER_FORTRAN"
	}
	switch t.Kind {
	case Contiguous:
		return joined(t.Count, olds[0])
	case Vector, HVector:
		return joined(t.Count, t.Length, t.Stride, olds[0])
	case Indexed, HIndexed:
		return joined(len(t.Places), array(count, t.Lengths), places, olds[0])
	case IndexedBlock, HIndexedBlock:
		return joined(len(t.Places), t.Length, places, olds[0])
	case Struct:
		return joined(len(t.Places), array(count, t.Lengths), places, array("MPI_Datatype", olds))
	case Subarray:
		return joined(len(t.Sizes), array(count, t.Sizes), array(count, t.Subsizes), array(count, t.Starts), order, olds[0])
	case Darray:
		var distributions, blocks []any
		for d, block := range t.Blocks {
			distributions = append(distributions, "MPI_DISTRIBUTE_"+[]string{"NONE", "BLOCK", "CYCLIC"}[t.Distributions[d]])
			if blocks = append(blocks, block); block == 0 {
				blocks[d] = "MPI_DISTRIBUTE_DFLT_DARG"
			}
		}
		return joined(product(t.Grid), t.Rank, len(t.Sizes), array(count, t.Sizes), array("int", distributions), array("int", blocks), array("int", t.Grid), order, olds[0])
	case Resized:
		return joined(olds[0], t.Lower, t.Extent)
	}
	return olds[0]
}

// array is a compound literal. C has no empty one.
func array[T any](element string, values []T) string {
	items := make([]any, len(values))
	for i, value := range values {
		items[i] = value
	}
	if len(items) == 0 {
		items = []any{0}
	}
	return fmt.Sprintf("(%s[]){%s}", element, joined(items...))
}

func joined(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, ", ")
}
