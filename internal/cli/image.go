package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) imageCommand() *cobra.Command {
	return group("image", "Give container images to the nodes", a.imageListCommand(), a.imagePruneCommand(), &cobra.Command{
		Use:     "load FILE",
		Short:   "Put the images of an OCI or `docker save` archive on every node, present and future",
		Example: "  slipway image load app.tar\n  docker save app:v1 | slipway image load -",
		Args:    arguments(1, 1),
		RunE:    a.operate(a.loadImages),
	})
}

func (a *app) loadImages(ctx context.Context, client *operator.Client, args []string) error {
	archive, err := a.openArchive(args[0])
	if err != nil {
		return err
	}
	defer archive.Close() //nolint:errcheck // only read
	images, err := client.LoadImages(ctx, archive)
	if err != nil {
		return err
	}
	for _, image := range images {
		if err := a.printf("Loaded %s (%s)\n", image.Name, image.Digest); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) openArchive(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; an image archive is one tar file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the image archive: %w", err)
	}
	return f, nil
}
