package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/editors"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/state/config"
)

func (a *app) proxyCommand() *cobra.Command {
	var listen, upstream string
	command := &cobra.Command{
		Use:   "proxy",
		Short: "Run a proxy on a fixed port, for editors and other clients",
		Long: "Run the proxy until it is interrupted. It lists the base URL for each kind of client.\n" +
			"With --upstream http://H/v1, a request for /v1/X goes to http://H/v1/X.",
		Args: cobra.NoArgs,
		RunE: a.quietAction(func(command *cobra.Command, _ []string) error {
			profile := lasting.Profile{Listen: cmp.Or(listen, a.env.Config.Proxy.Listen)}
			if upstream != "" {
				base, err := config.ParseBaseURL(upstream)
				if err != nil {
					return usagef("--upstream %w", err)
				}
				profile.Routes = new(a.env.Routes().AllTo(base))
			}
			// The default upstreams would send a key that is meant for a gateway to the vendor.
			if a.env.ConfigError != nil {
				return fmt.Errorf("%w; no proxy starts until that is corrected", a.env.ConfigError)
			}
			a.sayConfigWarnings()
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			running, err := lasting.Hold(lasting.Options{Env: a.env, Profile: profile})
			switch {
			case errors.Is(err, proxy.ErrNotLoopback) && listen != "":
				return usageError{err}
			case err != nil && slices.ContainsFunc(lasting.Running(a.env.Layout), func(p lasting.Proxy) bool { return p.Address == profile.Listen }):
				return fmt.Errorf("another proxy of Everest's serves %s already, for the tray or its clients; use that, or --listen", profile.Listen)
			case err != nil:
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			a.say("listening on http://%s/v1", running.Address())
			for _, address := range editors.Addresses(running.Address()) {
				a.say("  %s: %s=%s", address.Client, address.Setting, address.URL)
			}
			<-ctx.Done()
			stop() // a second signal ends the process at once
			running.End(0)
			return nil
		}),
	}
	defaultListen := config.Default().Proxy.Listen
	command.Flags().StringVar(&listen, "listen", "", "loopback `HOST:PORT` (default: proxy.listen in config.toml, or "+defaultListen+")")
	command.Flags().StringVar(&upstream, "upstream", "", "base `URL` for every request (default: proxy.upstreams in config.toml)")
	return command
}

func (a *app) lastingProxyCommand() *cobra.Command {
	return &cobra.Command{
		Use: lasting.CommandName, Short: "Be the proxy of a launch or of the tray", Hidden: true, Args: cobra.NoArgs,
		RunE: a.quietAction(func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			err := lasting.Serve(ctx, a.env, a.serverSize(), a.stdin, a.stdout)
			if err != nil {
				a.env.Log.Warn("a proxy could not start", "cause", err)
			}
			return err
		}),
	}
}
