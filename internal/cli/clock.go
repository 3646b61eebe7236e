package cli

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) clockCommand() *cobra.Command {
	return group("clock", "Move the service clock", &cobra.Command{
		Use:     "advance DURATION",
		Short:   "Move the clock of resources' times and deadlines forward, for good",
		Example: "  slipway clock advance 15m\n  slipway clock advance 7d12h",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			by, err := parseDuration(args[0])
			if err != nil {
				return err
			}
			now, err := client.AdvanceClock(ctx, by)
			if err != nil {
				return err
			}
			return a.printf("The service clock reads %s.\n", now.Format(time.RFC3339))
		}),
	})
}

// The digits are bounded so that the days fit a time.Duration.
var withDays = regexp.MustCompile(`^(\d{1,5})d(\d.*)?$`)

// parseDuration reads Go's durations, with days in front if the user likes.
func parseDuration(text string) (time.Duration, error) {
	inHours := text
	if m := withDays.FindStringSubmatch(text); m != nil {
		days, _ := strconv.Atoi(m[1])
		inHours = fmt.Sprintf("%dh%s", 24*days, m[2])
	}
	d, err := time.ParseDuration(inHours)
	if err != nil || d <= 0 {
		return 0, usagef("%q is not a length of time such as 90s, 15m or 7d12h", text)
	}
	return d, nil
}
