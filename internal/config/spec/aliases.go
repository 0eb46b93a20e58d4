package spec

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// An alias costs a few bytes to write, and as much to read as all that it stands for. These bound the
// values that a file's aliases add.
const (
	maxAliasValues     = 500_000
	maxTeamAliasValues = 100_000
	// bytesPerValue makes a long text count as several.
	bytesPerValue = 32
)

type aliasCounter struct {
	limit, added int
	// sizes holds how many values each anchor stands for, once its end has been reached.
	sizes   map[*yaml.Node]int
	problem *Problem
}

// countValues takes time in proportion to the file, whatever its aliases stand for. limit is on what they add.
func countValues(root *yaml.Node, limit int) (int, *Problem) {
	c := aliasCounter{limit: limit, sizes: map[*yaml.Node]int{}}
	values := c.size(root)
	return values, c.problem
}

func (c *aliasCounter) size(n *yaml.Node) int {
	if c.problem != nil {
		return 0
	}
	if n.Kind == yaml.AliasNode {
		size, ended := c.sizes[n.Alias]
		if c.added += size; !ended {
			c.problem = &Problem{Line: n.Line, Message: "this alias is inside its own anchor; remove it"}
		} else if c.added > c.limit {
			c.problem = &Problem{Line: n.Line, Message: fmt.Sprintf("by this line the aliases stand for over %d values; use fewer, or smaller ones", c.limit)}
		}
		return size
	}
	size := 1 + len(n.Value)/bytesPerValue
	for _, child := range n.Content {
		size += c.size(child)
	}
	if n.Anchor != "" {
		c.sizes[n] = size
	}
	return size
}
