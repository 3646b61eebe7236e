package policy

import (
	"fmt"
	"regexp"
	"strings"
)

func (p *parser) principals(d *draft) error {
	n, negated, err := d.either("Principal")
	switch {
	case err != nil, n == nil && p.kind == Identity:
		return err
	case n == nil:
		return d.node.fault("Missing required field Principal", "")
	case p.kind == Identity:
		return n.fault("Policy document should not specify a principal.", "")
	case p.kind == Trust && negated:
		return n.fault("Has prohibited field NotPrincipal", "")
	case p.kind == Trust && n.text == "*":
		return n.fault(`AssumeRolepolicy contained an invalid principal: "STAR":"*".`, `write {"AWS": "*"}`)
	case n.text == "*":
		d.principals, d.notPrincipal = []principalName{everyone}, negated
		return nil
	}
	if _, err := elements(n, awsPrincipal, servicePrincipal, federatedPrincipal, canonicalPrincipal); err != nil {
		return err
	}
	for _, group := range n.children {
		for _, entry := range group.list() {
			name, ok := parsePrincipalName(group.key, entry.text)
			if !ok || (p.kind == Trust && group.key == canonicalPrincipal) {
				return entry.fault(fmt.Sprintf("Invalid principal in policy: %q:%q", strings.ToUpper(group.key), entry.text), "")
			}
			d.principals = append(d.principals, name)
		}
	}
	if len(d.principals) == 0 {
		return n.fault("Missing required field Principal", "it names nobody")
	}
	d.notPrincipal = negated
	return nil
}

func (p *parser) actions(d *draft) error {
	n, negated, err := d.either("Action")
	if err != nil {
		return err
	}
	if n == nil || len(n.list()) == 0 {
		return d.node.fault("Policy statement must contain actions.", "")
	}
	d.notAction = negated
	d.actions, err = each(n.list(), p.action)
	return err
}

var vendorSyntax = regexp.MustCompile(`^[0-9A-Za-z.-]+$`)

func (p *parser) action(n *node) (action, error) {
	lower := strings.ToLower(n.text)
	vendor, name, hasVendor := strings.Cut(lower, ":")
	switch {
	case n.kind != stringNode:
		return action{}, n.fault(syntaxErrors, "expected a string")
	case p.kind == Trust && vendor != "sts":
		return action{}, n.fault("AssumeRole policy may only specify STS AssumeRole actions.", "")
	case n.text == "*":
	case !hasVendor:
		return action{}, n.fault("Actions/Conditions must be prefaced by a vendor, e.g., iam, sdb, ec2, etc.", "")
	case strings.Contains(name, ":"):
		return action{}, n.fault("Actions/Condition can contain only one colon.", "")
	case !vendorSyntax.MatchString(vendor):
		return action{}, n.fault(fmt.Sprintf("Vendor %s is not valid", plain(vendor)), "")
	}
	return action{text: n.text, lower: newGlob(lower)}, nil
}

func (p *parser) resources(d *draft) error {
	n, negated, err := d.either("Resource")
	switch {
	case err != nil, n == nil && p.kind == Trust:
		return err
	case p.kind == Trust:
		return n.fault("Has prohibited field "+n.key, "")
	case n == nil && p.kind == Resource:
		return nil // it is about the resource that it is attached to, as in ECR
	case n == nil || len(n.list()) == 0:
		return d.node.fault("Policy statement must contain resources.", "")
	}
	d.notResource = negated
	d.resources, err = each(n.list(), p.resource)
	return err
}

var partitionSyntax = regexp.MustCompile(`^(?:aws(?:-[a-z-]+)?|[a-z-]*[*?][a-z*?-]*)$`)

func (p *parser) resource(n *node) (arnPattern, error) {
	a, err := parseARNPattern(n.text, p.variables)
	switch {
	case n.kind != stringNode:
		return a, n.fault(syntaxErrors, "expected a string")
	case err != nil:
		return a, n.fault(legacyParsing, "%v", err)
	case n.text == "*":
		return a, nil
	case a.fields == nil || a.fields[schemeField].text != "arn":
		return a, n.fault(fmt.Sprintf(`Resource %s must be in ARN format or "*".`, plain(n.text)), "")
	}
	partition, service, region := a.fields[partitionField].text, a.fields[serviceField].text, a.fields[regionField].text
	switch {
	case !partitionSyntax.MatchString(partition):
		return a, n.fault(fmt.Sprintf("Partition %q is not valid for resource %q.", partition, n.text), "")
	case service != "*" && !vendorSyntax.MatchString(service):
		return a, n.fault("Resource vendor must be fully qualified and cannot contain regexes.", "")
	case service == "iam" && region != "" && region != "*":
		return a, n.fault(fmt.Sprintf("IAM resource %s cannot contain region information.", plain(n.text)), "")
	}
	return a, nil
}

func (p *parser) conditions(d *draft) error {
	block := d.elements["Condition"]
	if block == nil {
		return nil
	}
	if block.kind != objectNode {
		return block.fault(syntaxErrors, "expected an object")
	}
	for _, n := range block.children {
		c, op, ok := parseOperator(n.key)
		if !ok {
			return n.fault(syntaxErrors, "unknown condition operator")
		}
		if n.kind != objectNode {
			return n.fault(syntaxErrors, "expected an object of condition keys")
		}
		for _, key := range n.children {
			var err error
			if c.wanted, err = p.operands(key, op); err != nil {
				return err
			}
			c.key, c.lowerKey = key.key, strings.ToLower(key.key)
			d.conditions = append(d.conditions, c)
		}
	}
	return nil
}

func (p *parser) operands(key *node, op operator) ([]operand, error) {
	if !strings.Contains(key.key, ":") {
		return nil, key.fault("Conditions must be prefaced by a vendor.", "a condition key looks like aws:SourceIp")
	}
	return each(key.list(), func(n *node) (operand, error) {
		if n.kind != stringNode && n.kind != literalNode {
			return operand{}, n.fault(syntaxErrors, "expected a string, a number or a boolean")
		}
		o, err := op.parse(n.text, p.variables)
		if err != nil {
			return operand{}, n.fault(legacyParsing, "%q is not valid: %v", n.text, err)
		}
		return o, nil
	})
}
