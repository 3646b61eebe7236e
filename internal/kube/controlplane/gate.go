package controlplane

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// GateCommand is the internal command that runs Gate.
const GateCommand = "controller-credential"

func gatedKubeconfig() []byte {
	return kubeconfig(localAPI, clusterCA.cert(), fmt.Sprintf("{exec: {apiVersion: %s, interactiveMode: Never, command: %s/slipway, args: [internal, %s]}}",
		clientauth.SchemeGroupVersion, pinned.BinDir, GateCommand))
}

// Gate is the controller manager's credential plugin, and holds its certificate back until the API server is ready.
// The controller manager can so load while the API server starts. By itself it would ask only once a second.
func Gate(await func(url string) error, out io.Writer) error {
	if err := await(readyURL); err != nil {
		return err
	}
	cert, err1 := os.ReadFile(controllerManager.cert())
	key, err2 := os.ReadFile(controllerManager.key())
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(clientauth.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: clientauth.SchemeGroupVersion.String(), Kind: "ExecCredential"},
		Status:   &clientauth.ExecCredentialStatus{ClientCertificateData: string(cert), ClientKeyData: string(key)},
	})
}
