package template

// World answers what a template asks about things outside itself. An answer may be Unknown.
type World interface {
	// Ref is what Ref gives for a resource of the stack.
	Ref(resource string) (any, error)
	// Attribute is what Fn::GetAtt gives.
	Attribute(resource, name string) (any, error)
	// Import is the value of another stack's export.
	Import(name string) (any, error)
	// Zones lists a Region's Availability Zones.
	Zones(region string) (any, error)
	// Parameter is the value of an SSM parameter that a dynamic reference names.
	Parameter(name string) (any, error)
}

// Nowhere is a World in which nothing is known.
type Nowhere struct{}

// Ref is Unknown.
func (Nowhere) Ref(string) (any, error) { return Unknown{}, nil }

// Attribute is Unknown.
func (Nowhere) Attribute(string, string) (any, error) { return Unknown{}, nil }

// Import is Unknown.
func (Nowhere) Import(string) (any, error) { return Unknown{}, nil }

// Zones is Unknown.
func (Nowhere) Zones(string) (any, error) { return Unknown{}, nil }

// Parameter is Unknown.
func (Nowhere) Parameter(string) (any, error) { return Unknown{}, nil }
