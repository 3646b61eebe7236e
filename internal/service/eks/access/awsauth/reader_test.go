package awsauth

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestCallersShareOnlyAReadThatBeganAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := make(chan string)
		reader := NewReader(func(context.Context, string) (map[string]string, error) {
			if username := <-answers; username != "" {
				return map[string]string{UsersKey: "- {userarn: a, username: " + username + "}"}, nil
			}
			return nil, errors.New("down")
		})
		results := make(chan string, 11)
		call := func() {
			config, _ := reader.Read(t.Context(), "c")
			m, _ := config.Find("a", "")
			results <- m.Username
		}
		go call()
		synctest.Wait()
		for range 10 {
			go call()
		}
		synctest.Wait()
		answers <- "old"
		answers <- ""
		answers <- "new"
		got := map[string]int{}
		for range cap(results) {
			got[<-results]++
		}
		if got["old"] != 1 || got[""] != 1 || got["new"] != 9 || len(reader.queues) != 0 {
			t.Errorf("got %v, and %d queues are left", got, len(reader.queues))
		}
	})
}
