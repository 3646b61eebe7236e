package store

import "errors"

// Setting names one value that the whole installation shares.
type Setting string

// Get returns the setting's value, or "" if it was never set.
func (s Setting) Get(tx *Tx) (string, error) {
	value, err := Value[string](tx, "SELECT value FROM settings WHERE name = $1", s)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return value, err
}

// Set stores the setting's value.
func (s Setting) Set(tx *Tx, value string) error {
	return tx.Exec("INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", s, value)
}
