package harness

import "path/filepath"

// EnterAccount runs `slipway account create` with these arguments, and returns the account's id.
// Later commands and clients act as its root user, until ReadEnv.
func (s *Server) EnterAccount(args ...string) string {
	s.t.Helper()
	var variables map[string]string
	s.decode(s.Slipway(append([]string{"account", "create", "--json"}, args...)...), &variables)
	if kubeconfig := variables["KUBECONFIG"]; kubeconfig != "" {
		variables["SLIPWAY_CLIENT_DIR"] = filepath.Dir(kubeconfig) // for `slipway token`
	}
	s.variables.Store(&variables)
	return variables["AWS_ACCOUNT_ID"]
}
