package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

// openerPatience is how long an opener has to fail. One that starts the browser itself ends only with it.
const openerPatience = 2 * time.Second

func (a *app) consoleCommand() *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the web console in a browser",
		Long: "Open the web console, which shows clusters, rollouts, access, API calls and logs as they change.\n\n" +
			"Its sign-in link works once, for five minutes. The browser is $BROWSER, or else the one that xdg-open picks.",
		Example: "  slipway console\n  slipway console --url",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			path, err := client.ConsoleLink(ctx)
			if err != nil {
				return err
			}
			link := client.Endpoint() + path
			if printOnly {
				return a.printf("%s\n", link)
			}
			if err := a.openBrowser(link); err != nil {
				return a.printf("No browser was opened: %s.\nOpen this link within five minutes:\n\n  %s\n", err, link)
			}
			return a.printf("The console is opening in your browser.\n")
		}),
	}
	cmd.Flags().BoolVar(&printOnly, "url", false, "print the sign-in link instead of opening it")
	return cmd
}

func (a *app) openBrowser(link string) error {
	opener := a.user.Getenv("BROWSER")
	if opener == "" {
		// Without a display, xdg-open would spend the link on a text browser.
		if a.user.Getenv("DISPLAY")+a.user.Getenv("WAYLAND_DISPLAY") == "" {
			return errors.New("there is no display")
		}
		opener = "xdg-open"
	}
	cmd, err := a.user.Command(opener, link)
	if err != nil {
		return err
	}
	cmd.SysProcAttr.Pdeathsig, cmd.SysProcAttr.Setsid = 0, true // the browser outlives this command and its terminal
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%s failed with %w", opener, err)
		}
	case <-time.After(openerPatience):
	}
	return nil
}
