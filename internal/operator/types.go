package operator

import "time"

// Status is what `slipway status --json` prints. Scripts depend on its names.
type Status struct {
	Clusters      []Cluster      `json:"clusters"`
	LoadBalancers []LoadBalancer `json:"loadBalancers,omitempty"`
	Spares        []Spare        `json:"spares,omitempty"`
}

// Spare is a control plane that waits for a cluster.
type Spare struct {
	ID          string `json:"id"` // its machine's
	Version     string `json:"version"`
	ServiceCIDR string `json:"serviceCidr"`
	Ready       bool   `json:"ready"`
}

// Cluster is one cluster with the machines that serve it.
type Cluster struct {
	Name     string   `json:"name"`
	Status   string   `json:"status"`
	Account  string   `json:"account"`
	Region   string   `json:"region"`
	Version  string   `json:"version"`
	Endpoint string   `json:"endpoint"`
	Executor Executor `json:"executor"`
	Members  []Member `json:"members"`
	Nodes    []Node   `json:"nodes"`
	// Awaited names those of kube-proxy and CoreDNS that are installed and do not work yet.
	Awaited []string `json:"awaited,omitempty"`
}

// Executor is the holder of a cluster's lease.
type Executor struct {
	Host           string `json:"host"`
	Epoch          int64  `json:"epoch"`
	DroppedReports int64  `json:"droppedReports"` // those refused for an old epoch or generation
}

// Member is one control-plane machine.
type Member struct {
	ID      string `json:"id"`
	Host    string `json:"host"`
	Healthy bool   `json:"healthy"`
}

// Node is one worker.
type Node struct {
	ID        string `json:"id"`   // the machine's
	Name      string `json:"name"` // in Kubernetes
	Nodegroup string `json:"nodegroup"`
	Address   string `json:"address"`
	Ready     bool   `json:"ready"`
}

// Machine is a control-plane member or a worker, as its host sees it.
type Machine struct {
	ID      string `json:"id"`
	Host    string `json:"host"`
	Kind    string `json:"kind"`
	Cluster string `json:"cluster"` // the name of the one that it serves
	VPC     string `json:"vpc"`
	Address string `json:"address"`
	Phase   string `json:"phase"`
	Problem string `json:"problem,omitempty"`
}

// ProgramLog is the end of what one of a machine's programs wrote.
type ProgramLog struct {
	Program string `json:"program"`
	Output  string `json:"output"`
}

// Action is a way to break a machine, or to mend it.
type Action string

// The actions.
const (
	Kill      Action = "kill"      // a power cut: the machine boots again from its disk
	Pause     Action = "pause"     // freezes every process
	Resume    Action = "resume"    // undoes Pause
	Terminate Action = "terminate" // destroys the disk too: the machine is replaced under a new id
	Interrupt Action = "interrupt" // warns a Spot instance, and terminates it after the notice
)

// Image is one name that an archive gave to an image.
type Image struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// ImageSource says how an image came to the server.
type ImageSource string

// The sources.
const (
	Loaded        ImageSource = "loaded"
	Cached        ImageSource = "cached"
	CachedPrivate ImageSource = "cached-private" // with a pod's pull secret, and served only to that login
)

// StoredImage is what `slipway image list --json` prints for one name. Scripts depend on its names.
type StoredImage struct {
	Image
	Source   ImageSource `json:"source"`
	Size     int64       `json:"size"`     // in bytes, with the layers that it shares
	Complete bool        `json:"complete"` // a node can pull it without its registry
	LastUsed time.Time   `json:"lastUsed,omitzero"`
}

// Pruned is what pruning removed.
type Pruned struct {
	Images []StoredImage `json:"images"`
	Freed  int64         `json:"freed"` // in bytes
}

// Quota is one of AWS's limits with its current value.
type Quota struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Value       int    `json:"value"`
	Default     int    `json:"default"`
	Adjustable  bool   `json:"adjustable"`
}

// Keys is the root key of an account.
type Keys struct {
	Account         string `json:"account"`
	AccessKeyID     string `json:"accessKeyId"`
	SecretAccessKey string `json:"secretAccessKey"`
}

// Denial is a refused request and the reason for it. It holds no secret.
type Denial struct {
	RequestID   string    `json:"requestId"`
	Time        time.Time `json:"time"`
	Caller      string    `json:"caller"`
	Service     string    `json:"service"`
	Operation   string    `json:"operation"`
	ErrorCode   string    `json:"errorCode"`
	Message     string    `json:"message"`     // what the caller was told
	Explanation string    `json:"explanation"` // several lines, for the operator alone
}

// failure is the body of every reply that is not 200.
type failure struct {
	Message string `json:"message"`
}
