package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

func (a *app) nodeImageCommand() *cobra.Command {
	return group("node-image", "Keep custom node images, which stand for your own AMIs", a.nodeImageRegisterCommand(), a.nodeImageListCommand())
}

func (a *app) nodeImageRegisterCommand() *cobra.Command {
	var (
		image    operator.NodeImage
		archives []string
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:     "register NAME",
		Short:   "Add a node image that launch templates and instances can name",
		Example: "  slipway node-image register golden --kubernetes " + pinned.DefaultMinor + " --preload agent.tar",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) (err error) {
			image.Name = args[0]
			for _, path := range archives {
				names, err := a.preload(ctx, client, path)
				if err != nil {
					return err
				}
				image.Preloaded = append(image.Preloaded, names...)
			}
			if image, err = client.RegisterNodeImage(ctx, image); err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(image)
			}
			return a.printf("Registered %s as %s, with the release version %s.\n", image.Name, image.ID, image.ReleaseVersion)
		}),
	}
	cmd.Flags().StringVar(&image.Kubernetes, "kubernetes", pinned.DefaultMinor, "the minor version that its nodes run")
	cmd.Flags().StringVar(&image.Architecture, "architecture", "x86_64", "that of the instance types which may use it: x86_64 or arm64")
	cmd.Flags().StringArrayVar(&archives, "preload", nil, "an archive of container images that its nodes start with; may be repeated")
	return jsonFlag(cmd, &asJSON)
}

func (a *app) preload(ctx context.Context, client *operator.Client, path string) (names []string, err error) {
	archive, err := a.openArchive(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close() //nolint:errcheck // only read
	images, err := client.LoadImages(ctx, archive)
	for _, image := range images {
		names = append(names, image.Name)
	}
	return names, err
}

func (a *app) nodeImageListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List the custom node images",
		Example: "  slipway node-image list",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			images, err := client.NodeImages(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(images)
			}
			rows := [][]string{{"ID", "NAME", "RELEASE", "ARCHITECTURE", "PRELOADED"}}
			for _, i := range images {
				rows = append(rows, []string{i.ID, i.Name, i.ReleaseVersion, i.Architecture, strings.Join(i.Preloaded, ",")})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}
