package main

import (
	"fmt"
	"net/http"
	"time"
)

// watch asks for a URL ten times a second, each time on a new connection, and logs every outcome.
func watch(args []string) error {
	http.DefaultTransport.(*http.Transport).DisableKeepAlives = true
	for ; ; time.Sleep(100 * time.Millisecond) {
		if err := get(args); err != nil {
			fmt.Println("FAILED at", time.Now().Format(time.TimeOnly), err)
		}
	}
}
