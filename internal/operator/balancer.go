package operator

// LoadBalancer is a Classic or Network Load Balancer, as the server's host runs it.
type LoadBalancer struct {
	Name      string             `json:"name"`
	DNSName   string             `json:"dnsName"`
	VPC       string             `json:"vpc"`
	Internal  bool               `json:"internal"`
	Listeners []BalancerListener `json:"listeners"`
}

// BalancerListener is one port of a load balancer.
type BalancerListener struct {
	Port        uint16 `json:"port"`
	Address     string `json:"address,omitempty"`     // where it answers on the host; an internal balancer's does not
	NameProblem string `json:"nameProblem,omitempty"` // why DNSName does not lead to it from the host
	Targets     int    `json:"targets"`
	Healthy     int    `json:"healthy"`
}
